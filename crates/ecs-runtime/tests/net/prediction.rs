use crate::game::{self, Position, Score, Ship, registry};
use crate::{Wire, assert_fails};
use ecs_runtime::net::{Correction, Predictor};
use ecs_runtime::prelude::*;

/// A client whose inputs and packets take no time, but whose server plays only when it is told to.
struct Match {
    server: Runtime,
    client: Runtime,
    wire: Wire,
    predictor: Predictor<i8>,
    played: u64,
}

impl Match {
    fn new() -> Self {
        let (wire, predictor) = (Wire::new(&registry()), Predictor::new(&registry(), game::steer));
        let mut new = Self { server: game::runtime(), client: game::runtime(), wire, predictor, played: 0 };
        assert!(!new.predict(1), "there is no world to predict from");
        new.server.tick().unwrap();
        assert_eq!(new.correct(), Correction::Joined);
        new
    }

    fn predict(&mut self, input: i8) -> bool {
        self.predictor.predict(&mut self.client, input).unwrap()
    }

    fn serve(&mut self) -> Correction {
        let (number, input) = self.predictor.pending().next().unwrap();
        game::steer(self.server.world_mut(), input);
        self.server.tick().unwrap();
        self.played = number;
        self.correct()
    }

    fn correct(&mut self) -> Correction {
        self.wire.send(self.server.world_mut());
        self.predictor.correct(&mut self.client, &mut self.wire.replica, self.played).unwrap()
    }
}

#[test]
fn an_undisturbed_prediction_is_exact_with_its_events_and_its_ids() {
    let mut game = Match::new();
    (0..6).for_each(|tick| assert!(game.predict(game::input(tick))));
    for tick in 6..100 {
        assert!(game.predict(game::input(tick)));
        assert_eq!(game.serve(), Correction::Confirmed, "in tick {tick}");
    }
    assert!(game.client.world().resource::<Score>().0 > game.server.world().resource::<Score>().0);
}

#[test]
fn a_correction_replays_the_later_inputs_and_keeps_what_is_local() {
    #[derive(Component)]
    #[component(transient)]
    struct Sprite;

    let mut game = Match::new();
    let ship = game.client.world().query::<Entity>().filter::<With<Ship>>().single().unwrap();
    game.client.world_mut().insert(ship, Sprite).unwrap();
    (0..12).for_each(|_| assert!(game.predict(1)));
    (0..4).for_each(|_| assert_eq!(game.serve(), Correction::Confirmed));

    game.server.world_mut().get_mut::<Position>(ship).unwrap().x += 100.0;
    game.server.world_mut().spawn(Position { x: 0.0, y: 0.0 });
    assert_eq!(game.serve(), Correction::Mispredicted { replayed_ticks: 7 });
    assert_eq!(game.client.world().get::<Position>(ship).unwrap().x, 112.0);
    assert!(game.client.world().get::<Sprite>(ship).is_some());

    // The ids of the sparks differed, so a reader of `Added` may be off once more.
    game.serve();
    (0..6).for_each(|_| assert_eq!(game.serve(), Correction::Confirmed));
    assert_eq!(registry().diff(game.client.world(), game.server.world()).unwrap().to_string(), "");
}

#[test]
fn a_server_that_ticks_without_an_input_is_followed() {
    let mut game = Match::new();
    game.predict(-1);
    game.server.tick().unwrap();
    assert_eq!(game.correct(), Correction::Mispredicted { replayed_ticks: 1 });
    assert_eq!(game.serve(), Correction::Confirmed);
}

#[test]
fn prediction_waits_at_its_limit_and_refuses_a_false_count() {
    let mut game = Match::new();
    game.predictor.set_max_ahead(2);
    assert_eq!([game.predict(1), game.predict(2), game.predict(3)], [true, true, false]);
    game.serve();
    assert!(game.predict(4) && game.predictor.pending().eq([(2, &2), (3, &4)]));
    for count in [0, 4] {
        let result = game.predictor.correct(&mut game.client, &mut game.wire.replica, count);
        assert_fails(result, NetErrorKind::Request, "it had played 1, and there are 3");
    }
    assert_eq!(game.serve(), Correction::Confirmed);
}

#[test]
fn a_failing_system_is_reported_and_its_tick_counts() {
    let mut game = Match::new();
    game.client.on_tick(|| Err::<(), _>(std::io::Error::other("no sound")));
    let error = game.predictor.predict(&mut game.client, 1).unwrap_err();
    assert!(error.kind() == NetErrorKind::Tick && error.downcast_ref::<ScheduleError>().is_some(), "{error}");
    assert_eq!(game.serve(), Correction::Confirmed);
}

#[test]
fn the_next_correction_mends_a_replay_that_panicked_or_a_world_that_was_restored() {
    #[derive(Resource)]
    #[resource(transient)]
    struct Fuse;

    let mut game = Match::new();
    game.client.on_tick(|world: &mut World| assert!(world.remove_resource::<Fuse>().is_none()));
    (0..6).for_each(|_| assert!(game.predict(-1)));
    game.server.tick().unwrap();
    game.client.insert_resource(Fuse);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| game.serve())).is_err());
    assert_eq!([game.serve(), game.serve()], [Correction::Mispredicted { replayed_ticks: 4 }, Correction::Confirmed]);

    let snapshot = game.client.world().snapshot().unwrap();
    game.client.world_mut().restore(&snapshot);
    game.server.tick().unwrap();
    assert_eq!([game.serve(), game.serve()], [Correction::Mispredicted { replayed_ticks: 2 }, Correction::Confirmed]);
}

#[derive(Component, Debug, PartialEq)]
#[component(transient)]
struct IsSparkSprite(bool);

fn draw(new: Query<(Entity, Has<game::Spark>), Added<Position>>, mut commands: Commands) {
    new.iter().for_each(|(entity, is_spark)| commands.insert(entity, IsSparkSprite(is_spark)));
}

#[track_caller]
fn assert_drawn_right(client: &mut Runtime) {
    client.present(std::time::Duration::ZERO).unwrap();
    for (entity, is_spark) in client.world().query::<(Entity, Has<game::Spark>)>().iter() {
        assert_eq!(client.world().get(entity), Some(&IsSparkSprite(is_spark)), "of {entity}");
    }
}

#[test]
fn an_id_that_the_server_gave_to_another_entity_is_drawn_anew() {
    let mut game = Match::new();
    game.client.on_frame(draw).follow_rollbacks();
    (0..3).for_each(|_| assert!(game.predict(2)));
    for tick in 0..30 {
        assert_drawn_right(&mut game.client);
        (tick % 4 == 0).then(|| game.server.world_mut().spawn(Position { x: 0.0, y: 0.0 }));
        game.predict(2);
        game.serve();
    }
}

#[test]
fn a_client_starts_up_before_it_joins_and_keeps_no_sprite_of_that() {
    #[derive(Resource)]
    #[resource(transient)]
    struct Window;

    for (draws_first, predicts) in [(true, true), (false, true), (true, false)] {
        let (mut server, mut client, mut wire) = (World::new(), Runtime::new(), Wire::new(&registry()));
        client.on_frame(draw).follow_rollbacks().on_start(|world: &mut World| {
            world.insert_resource(Window);
            world.spawn((Position { x: 0.0, y: 0.0 }, game::Spark(1)));
        });
        draws_first.then(|| assert_drawn_right(&mut client));
        server.insert_resource(Time::new(60.0).at_tick(9));
        server.spawn(Position { x: 0.0, y: 0.0 });
        wire.send(&mut server);
        match predicts {
            true => _ = Predictor::new(&registry(), game::steer).correct(&mut client, &mut wire.replica, 0).unwrap(),
            false => wire.replica.copy_to(client.world_mut()).unwrap(),
        }
        assert_drawn_right(&mut client);
        assert!(client.world().contains_resource::<Window>() && client.world().len() == 1);
    }
}

#[test]
fn a_hidden_entity_that_does_nothing_costs_no_correction() {
    let mut game = Match::new();
    let hidden = game.server.world_mut().spawn(());
    game.wire.replicator.set_visible(move |_, entity| entity != hidden);
    game.correct();
    for tick in 0..60 {
        game.predict(i8::from(tick % 10 == 0));
        assert_eq!(game.serve(), Correction::Confirmed, "in tick {tick}");
    }
}

#[test]
fn another_tick_rate_is_refused() {
    let mut game = Match::new();
    let result = game.predictor.correct(&mut Runtime::with_rate(30), &mut game.wire.replica, 0);
    assert_fails(result, NetErrorKind::Incompatible, "at 60 Hz, and the client at 30 Hz");
}
