//! An attribute macro below `derive(Bundle)` changes the type after the derive has seen it.

use ecs_runtime::prelude::*;
use rewriting_macros::replace_with;

#[derive(Component)]
pub struct Name(pub String);

#[derive(Component, Resource)]
pub struct Health(pub u64);

#[derive(Bundle)]
#[replace_with(pub struct Added { pub name: Name, pub extra: Box<u8> })]
pub struct Added { pub name: Name }

#[derive(Bundle)]
#[replace_with(pub struct AddedToTuple(pub Name, pub Box<u8>);)]
pub struct AddedToTuple(pub Name);

#[derive(Bundle)]
#[replace_with(pub struct Unhidden { pub extra: Box<u8> })]
pub struct Unhidden { #[cfg(false)] pub extra: Box<u8> }

#[derive(Bundle)]
#[replace_with(pub struct Removed { pub name: Name })]
pub struct Removed { pub name: Name, pub health: Health }

#[derive(Bundle)]
#[replace_with(pub struct Retyped(pub Box<Name>);)]
pub struct Retyped(pub Name);

#[derive(Bundle)]
#[replace_with(#[repr(C, packed)] pub struct Packed(pub Name);)]
pub struct Packed(pub Name);

#[derive(Bundle)]
#[replace_with(pub union Union { pub parent: ChildOf })]
pub struct Union { pub parent: ChildOf }

#[derive(Bundle)]
#[replace_with(pub enum Enum {})]
pub struct Enum {}

pub struct Other { pub name: Name, pub extra: Box<u8> }
#[derive(Bundle)]
#[replace_with(pub type Alias = Other;)]
pub struct Alias { pub name: Name }

#[derive(Bundle)]
#[replace_with(mod inner { pub struct Private { _extra: Box<u8> } } pub use inner::Private;)]
pub struct Private {}

#[derive(Bundle)]
#[replace_with(pub struct Dereferenced { pub inner: Box<Other> })]
pub struct Dereferenced { pub name: Name }
impl std::ops::Deref for Dereferenced {
    type Target = Other;
    fn deref(&self) -> &Other { unimplemented!() }
}

fn main() {}
