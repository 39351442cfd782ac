//! flecs detects changes by table and not by row, so it leaves the watched damage out.

use crate::case::*;
use crate::game::*;
use crate::workloads::*;
use flecs_ecs::prelude::*;
use std::collections::VecDeque;

/// A plain component: a pair would make a table for each target.
#[derive(Component)]
struct Targets(Entity);

fn with_unit(e: EntityView<'_>, i: usize) -> EntityView<'_> {
    let (position, global, velocity, health, data) = unit(i);
    e.set(position).set(global).set(velocity).set(health).set(data)
}

/// A unit's offset, its parent's `Global`, and its own.
type Node = (&'static Position, Option<&'static Global>, &'static mut Global);

impl Game for World {
    fn spawn_unit(&mut self, i: usize, mask: usize) -> Entity {
        let e = with_unit(self.entity(), i);
        let mut bits = (0..).map(|bit| mask >> bit & 1 == 1);
        macro_rules! mark { ($($t:ident)*) => {$(if bits.next().unwrap() { e.add($t::id()); })*}; }
        with_markers!(mark);
        e.id()
    }
    fn set_parent(&mut self, child: Entity, parent: Entity) {
        self.entity_from_id(child).child_of(parent);
    }
    fn sum_units(&mut self) -> u64 {
        let rows = self.new_query::<(&Global, &Velocity, &Health)>();
        sum(|s| rows.each(|(g, v, h)| s.row(&[&g.0, &v.0, &[h.0]])))
    }
}

fn replace_trees(w: &World, roots: &mut VecDeque<Entity>) {
    w.defer_begin();
    if roots.len() == SQUAD_FRAMES * SQUADS_PER_FRAME {
        roots.drain(..SQUADS_PER_FRAME).for_each(|root| w.entity_from_id(root).destruct());
    }
    for i in 0..SQUADS_PER_FRAME {
        let root = with_unit(w.entity(), i);
        for _ in 0..2 {
            let turret = with_unit(w.entity().child_of(root), i).add(M0::id());
            (0..3).for_each(|_| _ = with_unit(w.entity().child_of(turret), i).add(M1::id()));
        }
        roots.push_back(root.id());
    }
    w.defer_end();
}

pub fn idioms(frame: Frame) -> Vec<Idiom> {
    vec![match frame {
        Frame::Transforms { shape, recursive: false } => idiom("cascade", move || {
            let (w, mut moves) = World::with_forest(shape);
            let nodes = w.query::<(&Position, Option<&Global>, &mut Global)>().term_at(1).parent().cascade().build();
            let step = move |(nodes, w): &mut (Query<Node>, World)| {
                moves.make(w);
                nodes.each(|(offset, above, global)| _ = place(global, offset, above.copied().unwrap_or(ORIGIN)));
            };
            case((nodes, w), step, |(_, w)| w.sum_units())
        }),
        Frame::SpawnTrees { .. } => idiom("deferred child_of", || {
            let mut roots = VecDeque::new();
            case(World::with_units().0, move |w| replace_trees(w, &mut roots), World::sum_units)
        }),
        Frame::Damage { watched: false } => idiom("get, a Vec of events", || {
            let ((w, victims), mut hits) = (World::with_targets(), Vec::new());
            let step = move |w: &mut World| {
                for (i, &victim) in victims.iter().enumerate() {
                    hits.push((victim, scalar(i)));
                }
                for (victim, amount) in hits.drain(..) {
                    w.entity_from_id(victim).get::<&mut Health>(|health| hurt(health, amount));
                }
            };
            case(w, step, World::sum_units)
        }),
        Frame::Missiles { .. } => idiom("get", || {
            let (mut w, targets) = World::with_targets();
            for (i, target) in targets.into_iter().enumerate() {
                let missile = w.spawn_unit(i, pick(i, 4));
                w.entity_from_id(missile).set(Targets(target));
            }
            let missiles = w.query::<(&mut Velocity, &Position, &Targets)>().set_cached().build();
            case(
                (missiles, w),
                |(missiles, w)| {
                    missiles.each(|(velocity, position, target)| {
                        w.entity_from_id(target.0).get::<&Position>(|to| steer(velocity, position, to));
                    });
                },
                |(_, w)| w.sum_units(),
            )
        }),
        Frame::WorldGet => idiom("get", || {
            let (w, ids) = World::with_targets();
            let step = move |w: &mut World| {
                for (&from, &to) in ids.iter().zip(ids.iter().rev()) {
                    let amount = w.entity_from_id(from).get::<&Data>(|data| data.0);
                    w.entity_from_id(to).get::<&mut Health>(|health| hurt(health, amount));
                }
            };
            case(w, step, World::sum_units)
        }),
        Frame::Transforms { recursive: true, .. }
        | Frame::Damage { watched: true }
        | Frame::OneInTwenty
        | Frame::Triggers { .. } => {
            return Vec::new();
        }
    }]
}
