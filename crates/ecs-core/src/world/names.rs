//! The methods of `World` that find entities by `Name`, and that show names in messages.

use super::World;
use crate::component::name::Name;
use crate::entity::Entity;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;

impl World {
    /// The entity at the end of a path of [`Name`]s, such as `"Sun/Earth"`. The first name is that of an entity without
    /// a parent, and each further one that of a child. Disabled entities are found too.
    ///
    /// If several paths fit, the result is that of the root which got its name first, and then of the earliest child.
    #[inline]
    pub fn find_path(&self, path: &str) -> Option<Entity> {
        let names = Vec::from_iter(path.split('/').map(Name::new));
        let mut levels = alloc::vec![self.named_below(None, &names[0])];
        while let Some(level) = levels.last_mut() {
            match (level.next(), names.get(levels.len())) {
                (Some(entity), None) => return Some(entity),
                (Some(entity), Some(name)) => levels.push(self.named_below(Some(entity), name)),
                (None, _) => drop(levels.pop()),
            }
        }
        None
    }

    /// The holders of `name` whose parent is `parent`.
    #[inline]
    fn named_below<'a>(&'a self, parent: Option<Entity>, name: &'a Name) -> Box<dyn Iterator<Item = Entity> + 'a> {
        let holders = self.find(name);
        // A name with one holder needs no search through the children, however many there are.
        match parent.filter(|_| holders.clone().nth(1).is_some()) {
            Some(parent) => Box::new(self.children(parent).filter(move |&child| self.get(child) == Some(name))),
            None => Box::new(holders.filter(move |&holder| self.parent(holder) == parent)),
        }
    }

    /// `message`, with the [`Name`] after each "entity 3v1" that has one. A schedule does this to its systems' errors.
    ///
    /// ```
    /// # use ecs_core::*;
    /// let mut world = World::new();
    /// let sun = world.spawn(Name::new("Sun"));
    /// let error = world.take::<ChildOf>(sun).unwrap_err();
    /// assert!(world.with_names(&error.to_string()).starts_with(r#"entity 0v1 "Sun" has no"#));
    /// ```
    pub fn with_names(&self, message: &str) -> String {
        let (mut named, mut follows_entity) = (String::new(), false);
        for word in message.split_inclusive(' ') {
            let (id, rest) = word.split_at(word.bytes().take_while(u8::is_ascii_alphanumeric).count());
            named.push_str(id);
            if let Some(name) = Entity::parse(id).filter(|_| follows_entity).and_then(|id| self.get::<Name>(id)) {
                _ = write!(named, " {:?}", shortened(name));
            }
            named.push_str(rest);
            follows_entity = word.ends_with("entity ");
        }
        named
    }
}

/// The start of a name that is too long for a message.
pub(super) fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(100)]
}
