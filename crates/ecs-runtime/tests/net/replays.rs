use crate::assert_fails;
use crate::game::{self, Score, registry};
use ecs_runtime::net::{Recorder, Replay, Verdict};
use ecs_runtime::prelude::*;
use std::io::{self, Cursor, Write};

const TICKS: u64 = 40;

/// A replay that starts in mid-game, with the checksum at each position.
fn record() -> (Vec<u8>, Vec<u64>) {
    let (registry, mut game) = (registry(), game::runtime());
    game.tick().unwrap();
    game::steer(game.world_mut(), &1);
    (0..5).for_each(|_| game.tick().unwrap());
    let mut recorder = Recorder::start(&mut game, &registry, Vec::new()).unwrap();
    recorder.set_save_interval(16);
    let mut checksums = vec![registry.checksum(game.world()).unwrap()];
    for tick in 0..TICKS {
        game::steer(game.world_mut(), &game::input(tick));
        game.tick().unwrap();
        recorder.record(&mut game, &game::input(tick)).unwrap();
        checksums.push(registry.checksum(game.world()).unwrap());
    }
    (recorder.into_inner(), checksums)
}

fn open(file: &[u8]) -> Result<Replay<i8, Cursor<&[u8]>>, NetError> {
    Replay::open(Cursor::new(file), &registry(), game::steer)
}

fn checksum(game: &Runtime) -> u64 {
    registry().checksum(game.world()).unwrap()
}

#[test]
fn a_replay_steps_and_seeks_to_every_tick_in_any_order() {
    let ((file, checksums), mut game) = (record(), game::runtime());
    let mut replay = open(&file).unwrap();
    assert_eq!((replay.ticks(), replay.lost_bytes(), replay.position()), (TICKS, 0, None));
    assert!(replay.inputs().copied().eq((0..TICKS).map(game::input)));
    for expected in &checksums[1..] {
        assert!(replay.step(&mut game).unwrap());
        assert_eq!(checksum(&game), *expected);
    }
    assert!(!replay.step(&mut game).unwrap());
    for position in (0..=TICKS).map(|number| number * 7 % (TICKS + 1)) {
        replay.seek(&mut game, position).unwrap();
        assert_eq!((checksum(&game), replay.position()), (checksums[position as usize], Some(position)));
    }
    assert_fails(replay.seek(&mut game, TICKS + 1), NetErrorKind::Request, "has 40 ticks, so it has no position 41");
    assert_eq!(replay.verify(&mut game).unwrap(), Verdict::Matches);
}

#[test]
fn seeking_plays_only_from_the_save_before() {
    let (file, played) = (record().0, std::sync::mpsc::channel());
    let mut replay = Replay::open(Cursor::new(file), &registry(), move |_, _: &i8| played.0.send(()).unwrap()).unwrap();
    replay.seek(&mut game::runtime(), 35).unwrap();
    assert_eq!(played.1.try_iter().count(), 3);
}

#[test]
fn a_replay_that_is_cut_anywhere_plays_up_to_the_cut() {
    let ((file, checksums), mut game) = (record(), game::runtime());
    let mut lengths = Vec::new();
    for len in 0..file.len() {
        // A crash may also leave zeros after the cut.
        let cut = [&file[..len], &[0; 64][..len % 2 * 64]].concat();
        let outcome = open(&cut).and_then(|mut it| it.seek(&mut game, it.ticks()).map(|()| it.ticks()));
        match outcome {
            Err(error) => assert!(lengths.is_empty() && error.kind() == NetErrorKind::Malformed, "{len}: {error}"),
            Ok(ticks) => {
                assert_eq!(checksum(&game), checksums[ticks as usize]);
                lengths.push(ticks);
            }
        }
    }
    lengths.dedup();
    assert!(lengths.iter().copied().take(TICKS as usize).eq(0..TICKS), "{lengths:?}");
    assert_eq!(open(&file[..file.len() - 3]).unwrap().lost_bytes(), 15);
}

#[test]
fn a_damaged_byte_never_gives_another_game() {
    let ((file, checksums), mut game) = (record(), game::runtime());
    for place in 0..file.len() {
        let mut damaged = file.clone();
        damaged[place] ^= if place % 3 == 0 { 1 << (place % 8) } else { 1 };
        if let Ok(mut replay) = open(&damaged)
            && replay.seek(&mut game, replay.ticks()).is_ok()
        {
            assert_eq!(checksum(&game), checksums[replay.ticks() as usize], "byte {place}");
        }
    }
}

#[test]
fn verifying_names_the_first_tick_that_differs() {
    let (file, mut game) = (record().0, game::runtime());
    game.on_tick(|time: Res<Time>, mut score: ResMut<Score>| score.0 += u32::from(time.tick() == 26));
    assert_eq!(open(&file).unwrap().verify(&mut game).unwrap(), Verdict::Differs { position: 21 });
}

#[test]
fn fingerprints_of_another_release_are_said_to_be_so() {
    let (mut file, checksums) = record();
    let mut renamed = Registry::new();
    renamed
        .component::<game::Position>("position")
        .component::<game::Ship>("ship")
        .event::<game::BurntOut>("burnt_out");
    renamed.component::<game::Spark>("ember").renamed_from("spark").resource::<Score>("score");
    let verdict =
        Replay::open(Cursor::new(&file), &renamed, game::steer).unwrap().verify(&mut game::runtime()).unwrap();
    assert!(
        verdict.to_string().contains("of another release") && verdict.to_string().contains("registry"),
        "{verdict}"
    );

    // The first record starts with the release's version, and ends with its checksum.
    let (payload, end) = (17, 17 + usize::from(file[13]));
    file[payload + 1] = b'9';
    let check = xxhash_rust::xxh3::xxh3_64_with_seed(&file[payload..end], 1) as u32;
    file[end..end + 4].copy_from_slice(&check.to_le_bytes());
    let (mut replay, mut game) = (open(&file).unwrap(), game::runtime());
    assert!(
        matches!(replay.verify(&mut game).unwrap(), Verdict::OtherRelease { reason } if reason.contains("ecs-net 9."))
    );
    replay.seek(&mut game, TICKS).unwrap();
    assert_eq!(checksum(&game), checksums[TICKS as usize]);
}

#[test]
fn other_files_and_other_inputs_are_named_as_such() {
    let (mut file, mut save) = (record().0, Vec::new());
    game::runtime().save(&registry(), Format::Binary, &mut save).unwrap();
    assert_fails(open(&save), NetErrorKind::Malformed, "is no replay");
    assert_fails(open(&[]), NetErrorKind::Malformed, "is empty");
    let as_pairs = Replay::open(Cursor::new(&file), &registry(), |_, _: &(i8, i8)| {});
    assert_fails(as_pairs, NetErrorKind::Incompatible, "the input of tick 1 is of another type");
    file[8] = 2;
    assert_fails(open(&file), NetErrorKind::Incompatible, "format version 2, newer than this program's 1");
}

#[test]
fn after_a_failed_write_no_tick_is_recorded_out_of_place() {
    struct Disk(Vec<u8>, u32);
    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.1 += 1;
            if self.1 == 3 { Err(io::ErrorKind::StorageFull.into()) } else { self.0.write(bytes) }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut game = game::runtime();
    let mut recorder = Recorder::start(&mut game, &registry(), Disk(Vec::new(), 0)).unwrap();
    let mut tick = || game.tick().map(|()| recorder.record(&mut game, &0_i8)).unwrap().map_err(|error| error.kind());
    assert_eq!([tick(), tick(), tick()], [Ok(()), Err(NetErrorKind::Io), Err(NetErrorKind::Request)]);

    let file = recorder.into_inner().0;
    let mut replay = open(&file).unwrap();
    assert_eq!((replay.ticks(), replay.verify(&mut game::runtime()).unwrap()), (1, Verdict::Matches));
}

#[test]
fn an_input_that_would_not_load_is_refused_when_it_is_recorded() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Lopsided(u8, #[serde(skip_deserializing)] u8);
    let mut game = game::runtime();
    let mut recorder = Recorder::start(&mut game, &registry(), Vec::new()).unwrap();
    assert_fails(recorder.record(&mut game, &Lopsided(1, 2)), NetErrorKind::World, "would not load");
}

#[test]
fn a_replay_from_before_start_up_is_the_same_with_frames_or_without() {
    let mut game = game::runtime();
    let mut recorder = Recorder::start(&mut game, &registry(), Vec::new()).unwrap();
    game.present(std::time::Duration::ZERO).unwrap();
    game::steer(game.world_mut(), &1);
    game.tick().unwrap();
    recorder.record(&mut game, &1_i8).unwrap();
    let file = recorder.into_inner();
    assert_eq!(open(&file).unwrap().verify(&mut game::runtime()).unwrap(), Verdict::Matches);

    // The first save has no spark, so it loads as the same world.
    let mut renamed = Registry::new();
    renamed.component::<game::Position>("position").component::<game::Ship>("ship").resource::<Score>("score");
    renamed.component::<game::Spark>("ember").renamed_from("spark");
    let verdict =
        Replay::open(Cursor::new(&file), &renamed, game::steer).unwrap().verify(&mut game::runtime()).unwrap();
    assert!(matches!(verdict, Verdict::OtherRelease { reason } if reason.contains("another registry")));
}

/// The fixture is what `record` gave in the first release with replays. It must open in every later one. A release
/// whose fingerprints differ must raise `REVISION` in `ecs-net`.
#[test]
fn format_1_plays() {
    let (mut replay, mut game) = (open(include_bytes!("fixtures/version-1.replay")).unwrap(), game::runtime());
    assert!(!matches!(replay.verify(&mut game).unwrap(), Verdict::Differs { .. }));
    assert!(!replay.verify(&mut game).unwrap().to_string().contains("loads as another world"));
    let states = [(0, 204, 14239037006675012486), (20, 1214, 2197832682706830297), (40, 2426, 9486532644721845591)];
    for (position, score, expected) in states {
        replay.seek(&mut game, position).unwrap();
        assert_eq!((game.world().resource::<Score>().0, checksum(&game)), (score, expected));
    }
}
