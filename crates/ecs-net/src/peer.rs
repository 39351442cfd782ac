//! `Peer`: one machine of a peer-to-peer session.

use crate::error::{NetError, NetErrorKind, Result};
use crate::rollback::{PlayedTick, Rollback};
use crate::simulation::Simulation;
use ecs_core::{Checkpoint, World};
use ecs_save::Registry;
use ggrs::{Config, DesyncDetection, Frame, GgrsEvent, NonBlockingSocket, P2PSession, PlayerHandle};
use ggrs::{SessionBuilder, SessionState};
use std::fmt;

/// How often the peers send each other a fingerprint.
const FRAMES_PER_CHECK: u32 = 10;

/// Plays a game with other peers, who exchange only inputs. It guesses the inputs that are late, and rolls back when it
/// guessed wrong. `C` is usually a [`PeerConfig`](crate::PeerConfig).
///
/// All peers must start from equal worlds, and change them only in ticks.
pub struct Peer<C: Config> {
    session: P2PSession<C>,
    rollback: Rollback<C::Input>,
    /// The ticks that may still be played again, from the oldest.
    unconfirmed: Vec<PlayedTick<C::Input>>,
    confirmed: Vec<PlayedTick<C::Input>>,
    /// The frame of the first tick that isn't confirmed, and that of the first that was never played.
    next_to_confirm: Frame,
    next_to_play: Frame,
    replayed_ticks: u64,
    /// How many calls of `advance` are to let the other peers catch up.
    frames_to_wait: u32,
}

impl<C: Config<State = Checkpoint>> Peer<C> {
    /// Starts the session of `builder`, with desync detection on.
    ///
    /// `apply` puts the inputs into the world before each tick. They come by player, with `None` for one who has left.
    pub fn start(
        builder: SessionBuilder<C>,
        socket: impl NonBlockingSocket<C::Address> + 'static,
        registry: &Registry,
        apply: impl FnMut(&mut World, &[Option<C::Input>]) + Send + 'static,
    ) -> Result<Self, NetError> {
        let builder = builder.with_desync_detection_mode(DesyncDetection::On { interval: FRAMES_PER_CHECK });
        let (session, rollback) = (builder.start_p2p_session(socket)?, Rollback::new(registry, apply));
        let (unconfirmed, confirmed, next_to_confirm, next_to_play, replayed_ticks, frames_to_wait) =
            Default::default();
        Ok(Self {
            session,
            rollback,
            unconfirmed,
            confirmed,
            next_to_confirm,
            next_to_play,
            replayed_ticks,
            frames_to_wait,
        })
    }

    /// Call it at the game's rate, in place of a tick. `input` gives the input of each local player.
    ///
    /// It plays one new tick, after any that must be played again. While it is connecting, or too far ahead of the
    /// others, it plays none. It returns what has happened to the connections. A desync is an error.
    pub fn advance(
        &mut self,
        game: &mut dyn Simulation,
        mut input: impl FnMut(PlayerHandle) -> C::Input,
    ) -> Result<Vec<GgrsEvent<C>>, NetError> {
        self.confirmed.clear();
        self.rollback.check()?;
        if self.session.current_state() == SessionState::Running && self.frames_to_wait == 0 {
            for player in self.session.local_player_handles() {
                self.session.add_local_input(player, input(player))?;
            }
            self.play(game)?;
        } else {
            self.frames_to_wait = self.frames_to_wait.saturating_sub(1);
            self.session.poll_remote_clients();
        }
        let events = Vec::from_iter(self.session.events());
        for event in &events {
            match event {
                GgrsEvent::WaitRecommendation { skip_frames } => self.frames_to_wait = *skip_frames,
                GgrsEvent::DesyncDetected { frame, addr, .. } => {
                    return Err(NetErrorKind::Desync.because(format!(
                        "this world and that of the peer {addr:?} differ at frame {frame}; check that both have the \
                         same release and start from the same world, and then find the system with `tick_checked` or \
                         `tick_beside`"
                    )));
                }
                _ => {}
            }
        }
        Ok(events)
    }

    fn play(&mut self, game: &mut dyn Simulation) -> Result<()> {
        let outcome = self.rollback.fulfil(game, self.session.advance_frame()?, |tick| {
            self.replayed_ticks += u64::from(tick.frame < self.next_to_play);
            self.next_to_play = self.next_to_play.max(tick.frame + 1);
            self.unconfirmed.retain(|earlier| earlier.frame < tick.frame);
            // With sparse saving, a rollback also goes through ticks that are final.
            self.unconfirmed.extend((tick.frame >= self.next_to_confirm).then_some(tick));
        });
        let confirmed = self.unconfirmed.partition_point(|tick| tick.frame <= self.session.confirmed_frame());
        self.confirmed.extend(self.unconfirmed.drain(..confirmed));
        self.next_to_confirm += confirmed as Frame;
        outcome
    }

    /// The ticks that became final in the last [`advance`](Self::advance), in order. They are the same on every peer,
    /// and are what a [`Recorder`](crate::Recorder) needs.
    pub fn confirmed(&self) -> &[PlayedTick<C::Input>] {
        &self.confirmed
    }

    /// How many ticks have been played again after a wrong guess.
    pub fn replayed_ticks(&self) -> u64 {
        self.replayed_ticks
    }

    /// The session, for its state and its statistics.
    pub fn session(&self) -> &P2PSession<C> {
        &self.session
    }

    /// The session, to disconnect a player or to set an input delay.
    pub fn session_mut(&mut self) -> &mut P2PSession<C> {
        &mut self.session
    }
}

impl<C: Config> fmt::Debug for Peer<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Peer").field("frame", &self.session.current_frame()).finish_non_exhaustive()
    }
}
