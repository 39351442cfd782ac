//! Rollback netcode with `ggrs`. Two peers play over loopback UDP with a lag of four frames. Each guesses the other's
//! keys, rolls back when it guessed wrong, and ends with the same world. One records a replay, which is then verified.
//!
//! `cargo run -p space-game --example netplay`

mod link;

use ecs_runtime::net::ggrs::{Frame, GgrsEvent, PlayerHandle, PlayerType, SessionBuilder};
use ecs_runtime::net::{Peer, PeerConfig, PlayedTick, Recorder, Replay, Verdict};
use ecs_runtime::prelude::*;
use link::SlowLink;
use space_game::{Game, Input, registry};
use std::error::Error;
use std::io::Cursor;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FRAMES: usize = 600;
const LAG_FRAMES: usize = 4;
const PATIENCE: Duration = Duration::from_secs(60);

/// Stands in for a keyboard, with new keys five times a second.
fn scripted_input(player: PlayerHandle, frame: Frame) -> Input {
    let mut keys = fastrand::Rng::with_seed((frame / 12) as u64 * 2 + player as u64);
    Input { thrust: keys.u8(..4) > 0, left: keys.bool(), right: keys.bool(), fire: keys.bool() }
}

fn apply_inputs(world: &mut World, inputs: &[Option<Input>]) {
    (0..).zip(inputs).for_each(|(player, input)| space_game::play(world, player, input.unwrap_or_default()));
}

struct Machine {
    game: Runtime,
    peer: Peer<PeerConfig<Input>>,
    confirmed: Vec<PlayedTick<Input>>,
}

impl Machine {
    fn new(player: PlayerHandle, link: SlowLink, other: SocketAddr, game: Game, saves_sparsely: bool) -> Result<Self> {
        let session = SessionBuilder::new()
            .with_disconnect_timeout(PATIENCE)
            .with_sparse_saving_mode(saves_sparsely)
            .add_player(PlayerType::Local, player)?
            .add_player(PlayerType::Remote(other), 1 - player)?;
        let peer = Peer::start(session, link, &registry(), apply_inputs)?;
        Ok(Self { game: game.into_runtime(), peer, confirmed: Vec::new() })
    }

    /// What a game does in each of its frames.
    fn step(&mut self) -> Result<()> {
        let frame = self.peer.session().current_frame();
        let events = self.peer.advance(&mut self.game, |player| scripted_input(player, frame))?;
        self.confirmed.extend_from_slice(self.peer.confirmed());
        match events.iter().any(|event| matches!(event, GgrsEvent::Disconnected { .. })) {
            true => Err("a peer lost the other".into()),
            false => Ok(()),
        }
    }
}

/// Plays until both peers have every input of the first `FRAMES`.
fn play([ours, theirs]: [Game; 2], saves_sparsely: bool) -> Result<[Machine; 2]> {
    let (first, second) = (SlowLink::bind(LAG_FRAMES)?, SlowLink::bind(LAG_FRAMES)?);
    let addresses = (first.address()?, second.address()?);
    let mut machines = [
        Machine::new(0, first, addresses.1, ours, saves_sparsely)?,
        Machine::new(1, second, addresses.0, theirs, saves_sparsely)?,
    ];

    let start = Instant::now();
    while machines.iter().any(|machine| machine.confirmed.len() < FRAMES) {
        machines.iter_mut().try_for_each(Machine::step)?;
        if start.elapsed() > PATIENCE && machines.iter().any(|machine| machine.confirmed.is_empty()) {
            return Err("the peers could not reach each other over loopback UDP".into());
        }
    }
    Ok(machines)
}

/// Writes `ticks` as a replay, and plays that on a new game.
fn verify(ticks: &[PlayedTick<Input>]) -> Result<Verdict> {
    let mut recorder = Recorder::start(Game::opening().runtime_mut(), &registry(), Vec::new())?;
    ticks.iter().try_for_each(|tick| recorder.record_fingerprint(&tick.inputs, tick.fingerprint))?;

    let file = Cursor::new(recorder.into_inner());
    let mut replay = Replay::open(file, &registry(), |world, inputs: &Vec<_>| apply_inputs(world, inputs))?;
    Ok(replay.verify(Game::opening().runtime_mut())?)
}

fn main() -> Result<()> {
    let machines = play([Game::opening(), Game::opening()], false)?;
    for (player, Machine { peer, confirmed, .. }) in machines.iter().enumerate() {
        let (replayed, fingerprint) = (peer.replayed_ticks(), confirmed[FRAMES - 1].fingerprint);
        println!(
            "player {player}: {replayed} ticks played again, fingerprint {fingerprint:016x} after {FRAMES} frames"
        );
    }
    println!("the replay: {}", verify(&machines[0].confirmed)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use ecs_runtime::net::Rollback;
    use space_game::Map;

    /// In each frame `ggrs` goes back seven, plays them again, and compares the checksums. Returns the ticks played.
    fn sync_test(game: &mut Game, frames: Frame) -> std::result::Result<usize, NetError> {
        let mut session = SessionBuilder::<PeerConfig<Input>>::new().with_check_distance(7).start_synctest_session()?;
        let (mut rollback, mut played) = (Rollback::new(&registry(), apply_inputs), 0);
        for frame in 0..frames {
            for player in 0..2 {
                session.add_local_input(player, scripted_input(player, frame))?;
            }
            rollback.fulfil(game.runtime_mut(), session.advance_frame()?, |_| played += 1)?;
        }
        Ok(played)
    }

    #[test]
    fn a_thousand_frames_replay_exactly_from_seven_frames_back() -> Result<()> {
        let mut game = Game::opening();
        assert!(sync_test(&mut game, 1000)? > 7900);
        assert_eq!(game.ticks(), 1000);
        assert!(game.statistics().kills > 0, "the replays should cover despawns");
        Ok(())
    }

    #[test]
    fn the_sync_test_catches_state_that_is_kept_outside_the_world() {
        let mut game = Game::opening();
        game.runtime_mut().on_tick(|mut runs: Local<u64>, mut map: ResMut<Map>| {
            *runs += 1;
            map.seed = *runs;
        });
        assert_eq!(sync_test(&mut game, 20).unwrap_err().kind(), NetErrorKind::Desync);
    }

    #[test]
    fn peers_whose_games_differ_are_told_so() {
        let mut altered = Game::opening();
        altered.world_mut().resource_mut::<Map>().seed += 1;
        let error = play([Game::opening(), altered], false).err().unwrap();
        assert_eq!(error.downcast_ref().map(NetError::kind), Some(NetErrorKind::Desync));
        assert!(error.to_string().contains("differ at frame 10"), "{error}");
    }

    #[test]
    fn a_peer_whose_world_could_not_be_saved_plays_no_further() -> Result<()> {
        #[derive(Resource)]
        struct Stray;

        let session =
            SessionBuilder::<PeerConfig<Input>>::new().with_num_players(1)?.add_player(PlayerType::Local, 0)?;
        let (mut peer, mut game) =
            (Peer::start(session, SlowLink::bind(0)?, &registry(), apply_inputs)?, Runtime::new());
        let mut advance = |game: &mut Runtime| peer.advance(game, |_| Input::default()).err().map(|error| error.kind());
        assert_eq!(advance(&mut game), None);
        assert_eq!(advance(game.insert_resource(Stray)), Some(NetErrorKind::World));
        game.world_mut().remove_resource::<Stray>();
        assert_eq!(advance(&mut game), Some(NetErrorKind::Request));
        Ok(())
    }

    #[test]
    fn start_up_comes_before_the_first_input() -> Result<()> {
        let session =
            SessionBuilder::<PeerConfig<Input>>::new().with_num_players(1)?.add_player(PlayerType::Local, 0)?;
        let mut peer =
            Peer::start(session, SlowLink::bind(0)?, &registry(), |world, _| world.resource_mut::<Map>().seed += 1)?;
        let mut game = Runtime::new();
        game.on_start(|world: &mut World| world.insert_resource(Map { size: 1.0, seed: 0 }));
        peer.advance(&mut game, |_| Input::default())?;
        assert_eq!(game.world().resource::<Map>().seed, 1);
        Ok(())
    }

    #[test]
    fn two_lagging_peers_roll_back_and_confirm_the_ticks_of_an_offline_game() -> Result<()> {
        let (mut offline, mut expected) = (Game::opening(), Vec::new());
        for frame in 0..FRAMES as Frame {
            let inputs = vec![Some(scripted_input(0, frame)), Some(scripted_input(1, frame))];
            apply_inputs(offline.world_mut(), &inputs);
            offline.tick()?;
            expected.push((frame, inputs, offline.fingerprint()?));
        }
        let [usual, sparse] =
            [false, true].map(|saves_sparsely| play([Game::opening(), Game::opening()], saves_sparsely));
        for Machine { peer, confirmed, .. } in usual?.into_iter().chain(sparse?) {
            assert!(peer.replayed_ticks() >= 20, "only {} ticks were played again", peer.replayed_ticks());
            let ticks = confirmed.iter().map(|tick| (tick.frame, tick.inputs.clone(), tick.fingerprint));
            assert_eq!(Vec::from_iter(ticks.take(FRAMES)), expected);
            assert_eq!(verify(&confirmed)?, Verdict::Matches);
        }
        Ok(())
    }
}
