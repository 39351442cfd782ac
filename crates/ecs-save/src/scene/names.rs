//! `Names`: finds the entries of a scene by their `id`.

use crate::error::suggestion;
use crate::value::composed;
use ecs_core::{Entity, raw};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The place in the file of each entry that has an `id`, by that id in composed form.
#[derive(Clone, Default)]
pub(super) struct Names(Rc<BTreeMap<String, usize>>);

impl Names {
    /// Returns the place of the entry that had this `id` before, if any.
    pub fn insert(&mut self, id: &str, place: usize) -> Option<usize> {
        Rc::make_mut(&mut self.0).insert(composed(id), place)
    }

    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.0.get(&composed(id)).copied()
    }

    pub fn unknown(&self, id: &str, may_suggest: bool) -> String {
        let known = self.0.keys().map(String::as_str).take_while(|_| may_suggest);
        format!("no entity has the id `{id}`{}", suggestion(id, known))
    }

    /// Runs `decode`, in which an `Entity` is written as an entry's `id`. `entities` has the entity for each place.
    pub fn resolving<R>(&self, entities: Vec<Entity>, decode: impl FnOnce() -> R) -> R {
        // An untagged enum may try every text as an id, and each suggestion looks at every id.
        let (names, suggestions_left) = (self.clone(), Cell::new(100_u32));
        let resolve = move |id: &str| {
            let may_suggest = || suggestions_left.replace(suggestions_left.get().saturating_sub(1)) > 0;
            names.place_of(id).map(|place| entities[place]).ok_or_else(|| names.unknown(id, may_suggest()))
        };
        raw::with_entity_names(resolve, decode)
    }
}
