//! Programs that bounds made for better error messages could stop from compiling.

use ecs_runtime::prelude::*;

#[derive(Component, Resource, Clone, Copy)]
struct Score(u32);

#[test]
fn functions_known_only_by_their_bounds_are_systems() {
    fn group<M>(
        plain: impl FnMut(ResMut<Score>) + Send + 'static,
        exclusive: impl Fn(&mut World) + Send + 'static,
        boxed: Box<dyn FnMut(&mut World) + Send>,
        pointer: fn(ResMut<Score>),
        any: impl IntoSystems<M>,
        condition: impl Fn(Res<Score>) -> bool + Send + 'static,
    ) -> Systems {
        (plain, exclusive, boxed, pointer, any).chain().run_if(condition)
    }
    fn add(mut score: ResMut<Score>) {
        score.0 += 1;
    }
    fn double(world: &mut World) {
        world.resource_mut::<Score>().0 *= 2;
    }

    let mut world = World::new();
    world.insert_resource(Score(0));
    run_once(&mut world, group(add, double, Box::new(double), add, vec![add], |score| score.0 == 0)).unwrap();
    assert_eq!(world.resource::<Score>().0, 6);
}

#[test]
fn a_resource_parameter_can_be_named_without_its_bound() {
    fn size<R>(_: Res<R>, _: Option<ResMut<R>>) -> usize {
        size_of::<R>()
    }
    let mut world = World::new();
    world.insert_resource(Score(0));
    run_once(&mut world, |score: Res<Score>| assert_eq!(size(score, None), 4)).unwrap();
}

#[test]
fn functions_that_are_no_systems_keep_methods_of_the_same_names() {
    trait After: Fn(u8) -> u8 + Sized {
        fn after(self, value: u8) -> u8 {
            self(value)
        }
    }
    impl<F: Fn(u8) -> u8> After for F {}

    trait Chain {
        fn chain(&self) -> u8;
    }
    impl<A: Fn() -> u8, B: Fn(u8) -> u8> Chain for (A, B) {
        fn chain(&self) -> u8 {
            self.1(self.0())
        }
    }

    let double = |value: u8| value * 2;
    assert_eq!((double.after(2), (|| 3_u8, double).chain()), (4, 6));
}

#[test]
fn a_bundle_whose_fields_are_copy_may_implement_drop() {
    #[derive(Bundle)]
    struct Guarded(Score);
    impl Drop for Guarded {
        fn drop(&mut self) {}
    }

    let mut world = World::new();
    let entity = world.spawn(Guarded(Score(7)));
    assert_eq!(world.get::<Score>(entity).unwrap().0, 7);
}

#[test]
fn a_query_may_name_an_indexed_component_mutably_if_it_only_reads() {
    let mut world = World::new();
    let parent = world.spawn(());
    world.spawn(ChildOf(parent));
    run_once(&mut world, move |links: Query<&mut ChildOf>| assert_eq!(links.single().unwrap().0, parent)).unwrap();
}
