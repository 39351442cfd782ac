//! Undo and redo for an editor, as two stacks of snapshots. No edit needs an inverse.

use ecs_runtime::prelude::*;

#[derive(Component, Clone)]
struct Shape(&'static str);

#[derive(Default)]
struct Editor {
    world: World,
    past: Vec<Snapshot>,
    future: Vec<Snapshot>,
}

impl Editor {
    /// Makes one undoable edit. If it fails half way, the world goes back to how it was.
    fn edit<T>(&mut self, change: impl FnOnce(&mut World) -> Result<T, WorldError>) -> Result<T, WorldError> {
        let before = self.world.snapshot()?;
        let result = change(&mut self.world).inspect_err(|_| self.world.restore(&before))?;
        self.past.push(before);
        self.future.clear();
        Ok(result)
    }

    fn undo(&mut self) -> Result<(), WorldError> {
        travel(&mut self.world, &mut self.past, &mut self.future)
    }

    fn redo(&mut self) -> Result<(), WorldError> {
        travel(&mut self.world, &mut self.future, &mut self.past)
    }

    fn show(&self, after: &str) -> Vec<&'static str> {
        let shapes: Vec<_> = self.world.query::<&Shape>().iter().map(|shape| shape.0).collect();
        println!("{after:>12}: {shapes:?}");
        shapes
    }
}

/// Restores the top of `to`, if there is one, and leaves the present on `from`.
fn travel(world: &mut World, to: &mut Vec<Snapshot>, from: &mut Vec<Snapshot>) -> Result<(), WorldError> {
    let present = world.snapshot()?;
    if let Some(destination) = to.pop() {
        from.push(present);
        world.restore(&destination);
    }
    Ok(())
}

fn main() -> Result<(), WorldError> {
    let mut editor = Editor::default();
    let house = editor.edit(|world| Ok(world.spawn(Shape("house"))))?;
    let door = editor.edit(|world| Ok(world.spawn((Shape("door"), ChildOf(house)))))?;
    assert_eq!(editor.show("drawing"), ["house", "door"]);

    editor.edit(|world| world.despawn(house))?;
    assert!(editor.show("delete house").is_empty());

    editor.undo()?;
    assert_eq!(editor.show("undo"), ["house", "door"]);
    // The same ids are back, so whatever refers to them still holds.
    assert_eq!(editor.world.get(door), Some(&ChildOf(house)));

    editor.undo()?;
    assert_eq!(editor.show("undo"), ["house"]);
    editor.redo()?;
    assert_eq!(editor.show("redo"), ["house", "door"]);

    let refused = editor.edit(|world| {
        world.spawn(Shape("chimney"));
        world.insert(house, ChildOf(door))
    });
    println!("{:>12}: {}", "refused", refused.unwrap_err());
    assert_eq!(editor.show("unchanged"), ["house", "door"]);
    Ok(())
}
