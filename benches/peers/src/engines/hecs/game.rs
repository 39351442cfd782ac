//! hecs has no hierarchy, events or cheap change detection, so it plays the frames that a `Vec` can stand in for.

use crate::case::*;
use crate::game::*;
use crate::workloads::*;
use hecs::{Entity, View, World};

struct Parent(Entity);
struct Children(Vec<Entity>);
struct Targets(Entity);

impl Game for World {
    fn spawn_unit(&mut self, i: usize, mask: usize) -> Entity {
        let e = self.spawn(unit(i));
        let mut bits = (0..).map(|bit| mask >> bit & 1 == 1);
        macro_rules! mark { ($($t:ident)*) => {$(if bits.next().unwrap() { self.insert_one(e, $t).unwrap(); })*}; }
        with_markers!(mark);
        e
    }
    fn set_parent(&mut self, child: Entity, parent: Entity) {
        if let Ok(&Parent(old)) = self.query_one_mut::<&Parent>(child) {
            self.query_one_mut::<&mut Children>(old).unwrap().0.retain(|&e| e != child);
        }
        self.insert_one(child, Parent(parent)).unwrap();
        match self.query_one_mut::<&mut Children>(parent) {
            Ok(children) => children.0.push(child),
            Err(_) => self.insert_one(parent, Children(vec![child])).unwrap(),
        }
    }
    fn sum_units(&mut self) -> u64 {
        let rows = self.query_mut::<(&Global, &Velocity, &Health)>().into_iter();
        sum(|s| rows.for_each(|(g, v, h)| s.row(&[&g.0, &v.0, &[h.0]])))
    }
}

fn place_recursively(w: &World) {
    fn descend(e: Entity, above: Global, tree: &View<&Children>, nodes: &mut View<(&Position, &mut Global)>) {
        let Some((offset, global)) = nodes.get_mut(e) else { return };
        let global = place(global, offset, above);
        for &child in tree.get(e).into_iter().flat_map(|children| &children.0) {
            descend(child, global, tree, nodes);
        }
    }
    let (mut tree, mut nodes) = (w.query::<&Children>(), w.query::<(&Position, &mut Global)>());
    let (tree, mut nodes) = (tree.view(), nodes.view());
    for root in w.query::<Entity>().without::<&Parent>().iter() {
        descend(root, ORIGIN, &tree, &mut nodes);
    }
}

pub fn idioms(frame: Frame) -> Vec<Idiom> {
    vec![match frame {
        Frame::Transforms { shape, .. } => idiom("views, a Vec of children", move || {
            let (world, mut moves) = World::with_forest(shape);
            let step = move |w: &mut World| {
                moves.make(w);
                place_recursively(w);
            };
            case(world, step, World::sum_units)
        }),
        Frame::Damage { watched: false } => idiom("view, a Vec of events", || {
            let ((w, victims), mut hits) = (World::with_targets(), Vec::new());
            let step = move |w: &mut World| {
                for (i, &victim) in victims.iter().enumerate() {
                    hits.push((victim, scalar(i)));
                }
                let mut units = w.view_mut::<&mut Health>();
                for (victim, amount) in hits.drain(..) {
                    if let Some(health) = units.get_mut(victim) {
                        hurt(health, amount);
                    }
                }
            };
            case(w, step, World::sum_units)
        }),
        Frame::Missiles { .. } => idiom("view", || {
            let (mut w, targets) = World::with_targets();
            for (i, target) in targets.into_iter().enumerate() {
                let missile = w.spawn_unit(i, pick(i, 4));
                w.insert_one(missile, Targets(target)).unwrap();
            }
            let step = |w: &mut World| {
                let units = w.view::<&Position>();
                for (velocity, position, target) in w.query::<(&mut Velocity, &Position, &Targets)>().iter() {
                    if let Some(to) = units.get(target.0) {
                        steer(velocity, position, to);
                    }
                }
            };
            case(w, step, World::sum_units)
        }),
        Frame::WorldGet => idiom("query_one_mut", || {
            let (w, ids) = World::with_targets();
            let step = move |w: &mut World| {
                for (&from, &to) in ids.iter().zip(ids.iter().rev()) {
                    let amount = w.query_one_mut::<&Data>(from).unwrap().0;
                    hurt(w.query_one_mut::<&mut Health>(to).unwrap(), amount);
                }
            };
            case(w, step, World::sum_units)
        }),
        Frame::SpawnTrees { .. } | Frame::Damage { watched: true } | Frame::OneInTwenty | Frame::Triggers { .. } => {
            return Vec::new();
        }
    }]
}
