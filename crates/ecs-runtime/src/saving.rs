//! Saves of a whole game: the world, and what the simulation has yet to see of it.

use crate::runtime::Runtime;
use ecs_core::__private::saving::{SystemReaders, replace_world};
use ecs_save::__private::{SavedGame, save_game, save_game_file};
use ecs_save::{Format, Registry, SaveError};
use ecs_schedule::__private::list_readers;
use ecs_schedule::{IntoSystems, ScheduleError};
use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::Path;

impl Runtime {
    /// Writes the game to `writer`, so that one which [`load`](Self::load)s it plays on as this one does.
    ///
    /// Beyond what [`Registry::save`] writes, it keeps unread events and removals, pending triggers, and what each
    /// system of the simulation has yet to see as added or changed. It is an error if such an event or trigger has a
    /// type that is neither registered by [`Registry::event`] nor skipped.
    ///
    /// ```
    /// # use ecs_runtime::prelude::*;
    /// #[derive(Resource, Default, serde::Serialize, serde::Deserialize)]
    /// struct Score(u32);
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct Goal;
    ///
    /// fn game(runtime: &mut Runtime) {
    ///     runtime.init_resource::<Score>();
    ///     runtime.on_tick(|mut goals: EventReader<Goal>, mut score: ResMut<Score>| {
    ///         score.0 += goals.read().count() as u32;
    ///     });
    /// }
    ///
    /// let mut registry = Registry::new();
    /// registry.resource::<Score>("score").event::<Goal>("goal");
    ///
    /// let (mut first, mut file) = (Runtime::new(), Vec::new());
    /// first.add_plugin(game).world_mut().write_event(Goal);
    /// first.save(&registry, Format::Binary, &mut file)?;
    ///
    /// let mut second = Runtime::new();
    /// second.add_plugin(game).load(&registry, file.as_slice())?;
    /// second.tick()?;
    /// assert_eq!(second.world().resource::<Score>().0, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, registry: &Registry, format: Format, mut writer: impl Write) -> Result<(), SaveError> {
        save_game(registry, &self.world, &self.simulation_systems(), format, &mut writer)
    }

    /// Like [`save`](Self::save), to a file. The new file replaces the old one only once it is complete and on the
    /// disk.
    pub fn save_file(&self, registry: &Registry, format: Format, path: impl AsRef<Path>) -> Result<(), SaveError> {
        save_game_file(registry, &self.world, &self.simulation_systems(), format, path.as_ref())
    }

    /// Replaces the world by the one that [`save`](Self::save) or [`Registry::save`] wrote. Add the systems first: they
    /// are matched by name, and one that the save lacks starts with a first run.
    ///
    /// Hooks and transient resources stay. Then the required components that the saved release of the game lacked are
    /// added, and the systems of [`on_load`](Self::on_load) run. If one of those fails, the error has the kind
    /// [`System`](crate::SaveErrorKind::System), and the world is the loaded one. Any other error changes nothing.
    pub fn load(&mut self, registry: &Registry, mut reader: impl Read) -> Result<(), SaveError> {
        self.resume(SavedGame::read(registry, &mut reader)?)
    }

    /// Like [`load`](Self::load), from a file.
    pub fn load_file(&mut self, registry: &Registry, path: impl AsRef<Path>) -> Result<(), SaveError> {
        self.resume(SavedGame::read_file(registry, path.as_ref())?)
    }

    /// Adds systems that run at the end of each [`load`](Self::load), to rebuild what saves leave out. Each run is a
    /// first run.
    pub fn on_load<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        self.on_load.get_or_insert_default().0.add_systems(systems);
        self
    }

    fn resume(&mut self, mut game: SavedGame<'_>) -> Result<(), SaveError> {
        let failed = |error: ScheduleError| SavedGame::system_error(error);
        self.tick.initialize(&mut game.world).map_err(failed)?;
        self.lifecycle.iter_mut().try_for_each(|lifecycle| lifecycle.initialize(&mut game.world)).map_err(failed)?;
        let (mut world, requirements) = game.resume(&self.world, &self.simulation_systems())?;
        self.on_load.iter_mut().try_for_each(|on_load| on_load.0.initialize(&mut world)).map_err(failed)?;
        self.frame.initialize(&mut self.world).map_err(failed)?;

        replace_world(&mut self.world, world);
        self.initialize_schedules().map_err(failed)?;
        requirements.add_others(&mut self.world);
        let Some(on_load) = &mut self.on_load else { return Ok(()) };
        let outcome = on_load.run(&mut self.tick, &mut self.world);
        on_load.unregister();
        outcome.map_err(|error| SavedGame::system_error(format_args!("the game is loaded, but in `on_load`, {error}")))
    }

    /// The systems whose progress is saved. Those with the same name are numbered, in the order in which they were
    /// added.
    fn simulation_systems(&self) -> Vec<(String, SystemReaders<'_>)> {
        let side = self.lifecycle.iter().flat_map(|lifecycle| lifecycle.schedules());
        let (mut systems, mut counts) = (Vec::new(), HashMap::<String, usize>::new());
        for (group, schedule) in [("", &self.tick)].into_iter().chain(side) {
            for (name, readers) in list_readers(schedule) {
                let name = format!("{group}{name}");
                let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
                systems.push((if count == 1 { name } else { format!("{name} #{count}") }, readers));
            }
        }
        systems
    }
}
