//! Rollback netcode with `ggrs`. Two peers play over loopback UDP with a lag of four frames. Each
//! guesses the other's keys, rolls back when it guessed wrong, and ends with the same world.
//!
//! `cargo run -p space-game --example netplay`

mod duel;
mod link;

use duel::Duel;
use ggrs::{DesyncDetection, Frame, GgrsEvent, P2PSession, PlayerHandle, PlayerType, SessionBuilder, SessionState};
use link::SlowLink;
use space_game::Input;
use std::error::Error;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FRAMES: Frame = 600;
const LAG_FRAMES: usize = 4;
/// How often the peers send each other a checksum.
const FRAMES_PER_CHECK: u32 = 10;
const PATIENCE: Duration = Duration::from_secs(60);

/// Stands in for a keyboard, with new keys five times a second.
fn scripted_input(player: PlayerHandle, frame: Frame) -> Input {
    let mut keys = fastrand::Rng::with_seed((frame / 12) as u64 * 2 + player as u64);
    Input { thrust: keys.u8(..4) > 0, left: keys.bool(), right: keys.bool(), fire: keys.bool() }
}

struct Peer {
    player: PlayerHandle,
    session: P2PSession<Duel>,
    duel: Duel,
}

impl Peer {
    fn new(player: PlayerHandle, link: SlowLink, other: SocketAddr, duel: Duel) -> Result<Self> {
        let session = SessionBuilder::new()
            .with_disconnect_timeout(PATIENCE)
            .with_desync_detection_mode(DesyncDetection::On { interval: FRAMES_PER_CHECK })
            .add_player(PlayerType::Local, player)?
            .add_player(PlayerType::Remote(other), 1 - player)?
            .start_p2p_session(link)?;
        Ok(Self { player, session, duel })
    }

    /// What a game does in each of its frames.
    fn step(&mut self) -> Result<()> {
        if self.session.current_state() == SessionState::Running {
            self.session.add_local_input(self.player, scripted_input(self.player, self.session.current_frame()))?;
            self.duel.fulfil(self.session.advance_frame()?)?;
        } else {
            self.session.poll_remote_clients();
        }
        self.session.events().try_for_each(|event| match event {
            GgrsEvent::Disconnected { .. } => Err(format!("player {} lost the other peer", self.player).into()),
            GgrsEvent::DesyncDetected { frame, .. } => {
                Err(format!("the peers' games differ at frame {frame}; `Registry::diff` of their saves shows where")
                    .into())
            }
            _ => Ok(()),
        })
    }
}

/// Plays until both peers have every input of the first `frames`.
fn play([ours, theirs]: [Duel; 2], frames: Frame) -> Result<[Duel; 2]> {
    let (first, second) = (SlowLink::bind(LAG_FRAMES)?, SlowLink::bind(LAG_FRAMES)?);
    let addresses = (first.address()?, second.address()?);
    let mut peers = [Peer::new(0, first, addresses.1, ours)?, Peer::new(1, second, addresses.0, theirs)?];

    let start = Instant::now();
    while peers.iter().any(|peer| peer.session.confirmed_frame() < frames) {
        peers.iter_mut().try_for_each(Peer::step)?;
        if start.elapsed() > PATIENCE && peers.iter().any(|peer| peer.session.current_frame() == 0) {
            return Err("the peers could not reach each other over loopback UDP".into());
        }
    }
    Ok(peers.map(|peer| peer.duel))
}

fn main() -> Result<()> {
    let duels = play([Duel::new(), Duel::new()], FRAMES)?;
    for (player, Duel { rollbacks, checksums, .. }) in duels.iter().enumerate() {
        println!("player {player}: {rollbacks} rollbacks, checksum {:016x} at frame {FRAMES}", checksums[&FRAMES]);
    }
    if duels[0].checksums[&FRAMES] == duels[1].checksums[&FRAMES] { Ok(()) } else { Err("the peers disagree".into()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ggrs::GgrsError;
    use space_game::Map;

    /// In each frame `ggrs` goes back seven, plays them again, and compares the checksums.
    fn sync_test(duel: &mut Duel, frames: Frame) -> Result<()> {
        let mut session = SessionBuilder::<Duel>::new().with_check_distance(7).start_synctest_session()?;
        for frame in 0..frames {
            for player in 0..2 {
                session.add_local_input(player, scripted_input(player, frame))?;
            }
            duel.fulfil(session.advance_frame()?)?;
        }
        Ok(())
    }

    #[test]
    fn a_thousand_frames_replay_exactly_from_seven_frames_back() -> Result<()> {
        let mut duel = Duel::new();
        sync_test(&mut duel, 1000)?;
        assert_eq!(duel.game.ticks(), 1000);
        assert!(duel.rollbacks > 990);
        assert!(duel.game.statistics().kills > 0, "the replays should cover despawns");
        Ok(())
    }

    #[test]
    fn the_sync_test_catches_state_that_is_kept_outside_the_world() {
        use ecs_runtime::prelude::{Local, ResMut};

        let mut duel = Duel::new();
        duel.game.runtime_mut().on_tick(|mut runs: Local<u64>, mut map: ResMut<Map>| {
            *runs += 1;
            map.seed = *runs;
        });
        let error = sync_test(&mut duel, 20).unwrap_err();
        assert!(matches!(error.downcast_ref(), Some(GgrsError::MismatchedChecksum { .. })), "{error}");
    }

    #[test]
    fn peers_whose_games_differ_are_told_so() {
        let mut altered = Duel::new();
        altered.game.world_mut().resource_mut::<Map>().seed += 1;
        let error = play([Duel::new(), altered], FRAMES).unwrap_err();
        assert!(error.to_string().contains("differ at frame"), "{error}");
    }

    #[test]
    fn two_lagging_peers_roll_back_and_agree_with_an_offline_game() -> Result<()> {
        let mut offline = Duel::new();
        for frame in 0..FRAMES {
            offline.advance([scripted_input(0, frame), scripted_input(1, frame)])?;
        }
        for peer in play([Duel::new(), Duel::new()], FRAMES)? {
            assert!(peer.rollbacks >= 10, "only {} rollbacks", peer.rollbacks);
            assert_eq!(peer.checksums[&FRAMES], offline.game.fingerprint()?);
        }
        Ok(())
    }
}
