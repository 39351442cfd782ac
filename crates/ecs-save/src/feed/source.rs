//! `Feed`: the sending side, and what it shares with other feeds.

use super::journal::Journal;
use super::view::{Rule, View};
use super::write::{Steps, Writer};
use crate::error::{Result, SaveError};
use crate::registry::{Registry, new_serial};
use ecs_core::{Entity, EntityRef, Resource, World};
use hashbrown::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Gives the updates for one [`Mirror`](super::Mirror).
///
/// The feeds of one world share the work of finding what has changed, if their registries are clones of one. Those
/// that see the same also share the updates.
pub struct Feed {
    registry: Registry,
    /// Keeps the journal of the latest world alive.
    journal: Option<Arc<Mutex<SharedJournal>>>,
    view: Option<Arc<Mutex<SharedView>>>,
    /// The `View::step` of the latest update.
    view_step: Option<u64>,
    /// The serials of the journal and the view of the latest update.
    sources: (u64, u64),
    /// Changes with `sources`, since steps of one pair mean nothing to another.
    serial: u64,
}

/// The state that a mirror is in after one update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    feed: u64,
    steps: Steps,
}

/// What [`Feed::update`] gives.
#[derive(Clone, Debug)]
pub struct Update {
    bytes: Arc<Vec<u8>>,
    version: Version,
    is_whole: bool,
}

impl Update {
    /// For [`Mirror::apply`](super::Mirror::apply). They have no checksum, and suit only this release.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The version that it leads to.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether it suits any mirror, a new one too.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }
}

/// The journals of a world, by `Registry::serial`. The feeds own them, so they are freed with the last.
#[derive(Resource, Default)]
#[resource(transient)]
struct Journals(Vec<(u64, Weak<Mutex<SharedJournal>>)>);

/// The updates that lead to the present step, by the steps that they start from.
type Encoded = HashMap<Steps, Arc<Vec<u8>>>;

#[derive(Default)]
struct SharedJournal {
    /// With a serial. `None` at first, and after a `record` that failed or panicked.
    journal: Option<(u64, Journal)>,
    encoded: Encoded,
}

struct SharedView {
    rule: Rule,
    view: View,
    serial: u64,
    /// The serial of the journal that `view` follows.
    journal: u64,
    encoded: Encoded,
}

/// Neither of the shared types is left half changed by a panic.
fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Feed {
    /// A feed of all that `registry` saves.
    pub fn new(registry: &Registry) -> Self {
        Self { registry: registry.clone(), journal: None, view: None, view_step: None, sources: (0, 0), serial: 0 }
    }

    /// Hides the entities for which `rule` is false. It is asked about every entity in each [`update`](Self::update).
    ///
    /// A child is hidden with its parent, and a link with either end. Any other relation is absent while its target is
    /// hidden.
    pub fn set_visible(&mut self, rule: impl FnMut(&World, Entity) -> bool + Send + 'static) {
        self.set_rule(Rule::ByWorld(Box::new(rule)));
    }

    /// Like [`set_visible`](Self::set_visible), for a rule that depends only on the entity's own saved components. It
    /// is asked about every entity once, and then about those that change.
    pub fn set_visible_by_components(&mut self, rule: impl FnMut(EntityRef<'_>) -> bool + Send + 'static) {
        self.set_rule(Rule::ByOwnComponents(Box::new(rule)));
    }

    /// Takes on the present rule of `other`, a feed of the same world. The rule's answers then serve both, until the
    /// world changes or one of them updates a second time.
    pub fn share_visibility(&mut self, other: &Feed) {
        (self.view, self.view_step) = (other.view.clone(), None);
    }

    fn set_rule(&mut self, rule: Rule) {
        if let Some(own) = self.view.as_ref().filter(|view| Arc::strong_count(view) == 1) {
            let own = &mut *lock(own);
            own.view.ask_again();
            own.rule = rule;
        } else {
            let view = SharedView { rule, view: View::default(), serial: 0, journal: 0, encoded: Encoded::new() };
            (self.view, self.view_step) = (Some(Arc::new(Mutex::new(view))), None);
        }
    }

    /// All that has changed since `since`, at a cost that follows those changes. It fails as [`Registry::save`] does.
    ///
    /// It is whole if `since` is `None` or another feed's, or if this feed has been given another world meanwhile. A
    /// restore or a rewind is a change like any other.
    pub fn update(&mut self, world: &mut World, since: Option<Version>) -> Result<Update, SaveError> {
        let fingerprint = self.registry.fingerprint(world)?;
        let shared = self.journal.insert(journal_of(world, self.registry.serial));
        let shared = &mut *lock(shared);
        shared.record(&self.registry, world, fingerprint)?;
        let (journal_serial, journal) = shared.journal.as_ref().expect("`record` has succeeded");

        let mut own_view = self.view.as_deref().map(lock);
        let (view, view_serial, encoded) = match own_view.as_deref_mut() {
            Some(own) => {
                own.evaluate(self.view_step, *journal_serial, journal, world)?;
                self.view_step = Some(own.view.step);
                (Some(&own.view), own.serial, &mut own.encoded)
            }
            None => (None, 0, &mut shared.encoded),
        };
        if self.sources != (*journal_serial, view_serial) {
            (self.sources, self.serial) = ((*journal_serial, view_serial), new_serial());
        }
        let base = since.filter(|since| since.feed == self.serial).map(|since| since.steps);
        let writer = Writer { registry: &self.registry, world, journal, view, since: base.unwrap_or_default() };
        let bytes = match encoded.get(&writer.since) {
            Some(bytes) => bytes.clone(),
            None => Arc::new(writer.encode().map_err(|error| error.with_names(world))?),
        };
        encoded.insert(writer.since, bytes.clone());
        let steps = Steps { journal: journal.step, view: view.map_or(0, |view| view.step) };
        Ok(Update { bytes, version: Version { feed: self.serial, steps }, is_whole: base.is_none() })
    }
}

fn journal_of(world: &mut World, registry: u64) -> Arc<Mutex<SharedJournal>> {
    let journals = world.get_resource::<Journals>().into_iter().flat_map(|journals| &journals.0);
    if let Some(journal) = journals.filter(|(own, _)| *own == registry).find_map(|(_, it)| it.upgrade()) {
        return journal;
    }
    world.init_resource::<Journals>();
    let (journals, new) = (&mut world.resource_mut::<Journals>().0, Arc::default());
    journals.retain(|(_, journal)| journal.strong_count() > 0);
    journals.push((registry, Arc::downgrade(&new)));
    new
}

impl SharedJournal {
    fn record(&mut self, registry: &Registry, world: &mut World, fingerprint: u64) -> Result<()> {
        if !self.journal.as_ref().is_some_and(|(_, journal)| journal.is_at(fingerprint)) {
            self.encoded.clear();
            let (serial, mut journal) = self.journal.take().unwrap_or_else(|| (new_serial(), Journal::new(registry)));
            journal.record(registry, world, fingerprint)?;
            self.journal = Some((serial, journal));
        }
        Ok(())
    }
}

impl SharedView {
    /// Asks the rule, unless another feed has just done so. `seen` is the step that this feed last had.
    fn evaluate(&mut self, seen: Option<u64>, journal_serial: u64, journal: &Journal, world: &World) -> Result<()> {
        if self.journal != journal_serial {
            (self.view, self.serial, self.journal) = (View::default(), new_serial(), journal_serial);
        }
        if !self.view.is_current(journal) || seen == Some(self.view.step) {
            self.encoded.clear();
            self.view.evaluate(&mut self.rule, journal, world)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("has_rule", &self.view.is_some()).finish_non_exhaustive()
    }
}
