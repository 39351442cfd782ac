use crate::behaviour::Handlers;
use crate::{GameError, Handler, Input, Map, PlayerControlled, Role, Statistics, players, registry, systems};
use ecs_runtime::prelude::*;
use std::fmt;
use std::io::{self, Read, Write};

const OPENING_SCENE: &str = include_str!("../scenes/opening.json");
const OPENING_MAP: Map = Map { size: 1800.0, seed: 0 };

/// A [`Runtime`] with the game's systems, and the calls that a front end needs.
pub struct Game {
    runtime: Runtime,
    registry: Registry,
}

impl Game {
    /// Two stations and their fleets, with a market between them.
    pub fn opening() -> Self {
        Self::from_scene(OPENING_MAP, OPENING_SCENE.as_bytes()).expect("the opening scene is valid")
    }

    /// A game that starts with the entities of a JSON scene.
    pub fn from_scene(map: Map, json: impl Read) -> Result<Self, GameError> {
        let mut game = Self::empty(map)?;
        game.registry.spawn_scene(game.runtime.world_mut(), json)?;
        Ok(game)
    }

    /// A game that starts with this many entities, about a third of them ships, on a map that grows to fit.
    pub fn generate(entities: u32, seed: u64) -> Result<Self, GameError> {
        let map = Map::for_entities(entities, seed)?;
        let mut game = Self::empty(map)?;
        map.populate(game.world_mut(), entities);
        Ok(game)
    }

    /// A game with nothing on its map.
    pub fn empty(map: Map) -> Result<Self, GameError> {
        let mut runtime = Runtime::new();
        runtime.add_plugin(systems::add_to).insert_resource(map.validate()?).init_resource::<Statistics>();
        Ok(Self { runtime, registry: registry() })
    }

    /// Makes `handler` decide for every ship with this role, in place of any earlier handler.
    pub fn register_role(&mut self, role: Role, handler: Handler) {
        systems::provide_transients(self.world_mut());
        self.world_mut().resource_mut::<Handlers>().insert(role, handler);
    }

    /// Simulates a sixtieth of a second.
    pub fn tick(&mut self) -> Result<(), GameError> {
        Ok(self.runtime.tick()?)
    }

    /// How many ticks are complete.
    pub fn ticks(&self) -> u64 {
        self.world().get_resource().map_or(0, Time::tick)
    }

    /// The map.
    pub fn map(&self) -> Map {
        *self.world().resource()
    }

    /// What has happened so far.
    pub fn statistics(&self) -> Statistics {
        *self.world().resource()
    }

    /// Gives `player` a ship that is flying itself.
    pub fn take_over(&mut self, ship: Entity, player: u8) -> Result<(), GameError> {
        players::take_over(self.world_mut(), ship, player)
    }

    /// Gives a ship back to the autopilot that [`take_over`](Self::take_over) relieved.
    pub fn hand_back(&mut self, ship: Entity) -> Result<(), GameError> {
        let world = self.world_mut();
        let relieved = world.get::<PlayerControlled>(ship).and_then(|pilot| pilot.relieved.clone());
        Ok(world.exchange::<PlayerControlled>(ship, relieved.ok_or(GameError::NoAutopilot(ship))?)?)
    }

    /// Holds these keys on the ships that `player` now has, until the next call.
    pub fn set_input(&mut self, player: u8, input: Input) {
        players::set_input(self.world_mut(), player, input);
    }

    /// Marks the present, for [`rewind`](Self::rewind).
    pub fn checkpoint(&mut self) -> Result<Checkpoint, GameError> {
        Ok(self.world_mut().checkpoint()?)
    }

    /// Goes back to a checkpoint of this game. The later ones are lost.
    pub fn rewind(&mut self, checkpoint: &Checkpoint) -> Result<(), GameError> {
        Ok(self.world_mut().rewind(checkpoint)?)
    }

    /// A digest of the whole state, to compare with a peer's on every tick.
    pub fn fingerprint(&mut self) -> Result<u64, GameError> {
        Ok(self.registry.fingerprint(self.runtime.world_mut())?)
    }

    /// The game as it is now.
    pub fn snapshot(&self) -> Result<Snapshot, GameError> {
        Ok(self.world().snapshot()?)
    }

    /// Goes back, or forward, to a snapshot of a game.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.world_mut().restore(snapshot);
    }

    /// A digest of the whole state, the same on every platform and in every release.
    pub fn checksum(&self) -> Result<u64, GameError> {
        Ok(self.registry.checksum(self.world())?)
    }

    /// Writes the whole state. If events of a host's own types are unread, it writes the world alone.
    pub fn save(&self, format: Format, mut writer: impl Write) -> Result<(), GameError> {
        Ok(match self.runtime.save(&self.registry, format, &mut writer) {
            // Nothing is written before this error.
            Err(error) if error.kind() == SaveErrorKind::Unregistered => {
                self.registry.save(self.world(), format, writer)
            }
            outcome => outcome,
        }?)
    }

    /// Goes on from a save of either format. After an error the game is as it was.
    pub fn load(&mut self, reader: impl Read) -> Result<(), GameError> {
        // The world is checked before it replaces the running one.
        let mut file = KeepingReader { reader, kept: Vec::new() };
        Self::check_world(&self.registry.load(&mut file)?)?;
        Ok(self.runtime.load(&self.registry, file.kept.as_slice())?)
    }

    /// Fails as [`load`](Self::load) does if the game can't go on from `world`. It is for a host that
    /// loads saves through [`registry`] itself.
    pub fn check_world(world: &World) -> Result<(), GameError> {
        if !(world.contains_resource::<Map>() && world.contains_resource::<Statistics>()) {
            return Err(GameError::NotAGame);
        }
        world.resource::<Map>().validate().map(drop)
    }

    /// The world.
    pub fn world(&self) -> &World {
        self.runtime.world()
    }

    /// The world, to spawn in or change.
    pub fn world_mut(&mut self) -> &mut World {
        self.runtime.world_mut()
    }

    /// The runtime, for the time that each system takes.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The runtime, to add systems or to run frames.
    pub fn runtime_mut(&mut self) -> &mut Runtime {
        &mut self.runtime
    }

    /// The runtime, for a host that drives any simulation.
    pub fn into_runtime(self) -> Runtime {
        self.runtime
    }
}

/// Keeps the bytes that pass through it.
struct KeepingReader<R> {
    reader: R,
    kept: Vec<u8>,
}

impl<R: Read> Read for KeepingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&len| self.kept.extend_from_slice(&buffer[..len]))
    }
}

impl fmt::Debug for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Game").field("runtime", &self.runtime).finish_non_exhaustive()
    }
}
