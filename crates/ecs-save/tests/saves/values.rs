//! A save that succeeds loads, whatever serde was asked to do.

use crate::{FORMATS, Result, assert_error, reloaded, saved};
use ecs_core::{ComponentKey, World};
use ecs_save::{Format, Registry, SaveError, SaveErrorKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;

pub trait Value: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + 'static {}

impl<T: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + 'static> Value for T {}

/// A registry that calls `T` "value", and a world with an entity for each of `values`.
pub fn holding<T: Value>(values: &[T]) -> (Registry, World) {
    let (key, mut registry, mut world) = (ComponentKey::<T>::new("value"), Registry::new(), World::new());
    registry.key(&key);
    for value in values {
        let entity = world.spawn(());
        world.insert_by_key(entity, &key, value.clone()).unwrap();
    }
    (registry, world)
}

pub fn values_in<T: Value>(world: &World) -> Vec<T> {
    let value_of = |entity| world.get_by_key(entity, &ComponentKey::<T>::new("value")).cloned();
    world.query::<ecs_core::Entity>().iter().filter_map(value_of).collect()
}

fn round_trip<T: Value>(values: &[T], format: Format) -> std::result::Result<Vec<T>, SaveError> {
    let (registry, world) = holding(values);
    reloaded(&registry, &world, format).map(|world| values_in(&world))
}

#[track_caller]
fn comes_back<T: Value + PartialEq>(values: &[T]) {
    FORMATS.into_iter().for_each(|format| assert_eq!(round_trip(values, format).unwrap(), values));
}

#[track_caller]
fn comes_back_from_binary_alone<T: Value>(value: T) {
    let values = [value];
    assert_eq!(format!("{:?}", round_trip(&values, Format::Binary).unwrap()), format!("{values:?}"));
    assert_error(round_trip(&values, Format::Json), SaveErrorKind::Unsavable, &["entity 0v1", "`value`", "Binary"]);
}

#[test]
fn floats_come_back_bit_for_bit() -> Result {
    let mut rng = fastrand::Rng::with_seed(1);
    let random = std::iter::repeat_with(|| (f32::from_bits(rng.u32(..)), f64::from_bits(rng.u64(..)))).take(5000);
    let edges = [(-0.0, -0.0), (f32::MAX, f64::MIN), (1e-45, 5e-324), (7.038531e-26, 0.1), (-f32::NAN, f64::INFINITY)];
    let mut floats = Vec::from_iter(random.chain(edges));
    let bits = |floats: &[(f32, f64)]| Vec::from_iter(floats.iter().map(|(a, b)| (a.to_bits(), b.to_bits())));
    assert_eq!(bits(&round_trip(&floats, Format::Binary)?), bits(&floats));
    floats.retain(|(a, b)| a.is_finite() && b.is_finite());
    assert_eq!(bits(&round_trip(&floats, Format::Json)?), bits(&floats));
    Ok(())
}

#[test]
fn json_refuses_what_it_would_change() {
    comes_back_from_binary_alone(f32::NAN);
    comes_back_from_binary_alone(Some(f64::INFINITY));
    comes_back_from_binary_alone(Some(None::<u8>));
    comes_back_from_binary_alone(vec![Some(())]);
    comes_back_from_binary_alone(BTreeMap::from([((1, 2), 'x')]));
}

#[test]
fn wide_numbers_odd_text_and_hashed_collections_come_back() {
    comes_back(&[(u128::MAX, i128::MIN, u64::MAX, usize::MAX)]);
    comes_back(&[String::from("\\\" /* \0 */ # ,] \u{feff}\r\n🚀")]);
    comes_back(&[HashMap::<i32, HashSet<u8>>::from_iter((-20..20).map(|key| (key, (0..30).collect())))]);
    comes_back(&[None, Some(Some(1))]);
    comes_back(&[vec![(); 1000], vec![]]);
    comes_back(&[(), ()]);
}

#[test]
fn long_text_written_through_display_stays_in_postcard() {
    #[derive(Clone, Debug, Deserialize)]
    struct Shown(String);

    impl Serialize for Shown {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
            serializer.collect_str(&self.0)
        }
    }

    comes_back_from_binary_alone((Shown("x".repeat(1000)), f32::NAN));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Amount {
    Small(u8),
    Large(u64),
    Real { value: f32 },
}

#[test]
fn types_that_need_names_in_the_data_come_back_from_binary_too() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Sparse {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
        count: u8,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        inner: Sparse,
    }

    let sparse = [Sparse { note: Some(1), count: 0 }, Sparse { note: None, count: 1 }];
    comes_back(&sparse);
    comes_back(&sparse.map(|inner| Flat { inner }));
    comes_back(&[None, Some(Amount::Small(1)), Some(Amount::Large(999)), Some(Amount::Real { value: 0.1 })]);
    comes_back(&[serde_json::json!({"any": [1, -2.5, null]})]);
}

#[test]
fn a_value_that_would_load_as_another_or_not_at_all_is_refused() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(try_from = "u8")]
    struct Percent(u8);

    impl TryFrom<u8> for Percent {
        type Error = &'static str;

        fn try_from(value: u8) -> std::result::Result<Self, Self::Error> {
            if value <= 100 { Ok(Self(value)) } else { Err("over 100") }
        }
    }

    for format in FORMATS {
        assert_error(round_trip(&[Amount::Large(1)], format), SaveErrorKind::Unsavable, &["another value"]);
        let percents = [Percent(1), Percent(101)];
        assert_error(round_trip(&percents, format), SaveErrorKind::Unsavable, &["entity 1v1", "over 100"]);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree(Vec<Tree>);

#[test]
fn nesting_is_limited_alike_in_saving_and_loading() -> Result {
    let tree = |depth| (1..depth).fold(Tree(vec![]), |tree, _| Tree(vec![tree]));
    // A `Tree` is two levels: the struct and the `Vec`.
    comes_back(&[tree(128)]);
    for format in FORMATS {
        assert_error(round_trip(&[tree(129)], format), SaveErrorKind::Unsavable, &["256 levels", "set_max_depth"]);
        let (mut registry, world) = holding(&[tree(150)]);
        let file = saved(registry.set_max_depth(300), &world, format)?;
        assert_eq!(values_in::<Tree>(&registry.load(file.as_slice())?), [tree(150)]);
        assert_error(registry.set_max_depth(299).load(file.as_slice()), SaveErrorKind::Mismatch, &["299 levels"]);
    }
    Ok(())
}
