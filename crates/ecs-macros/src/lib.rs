//! The derive macros of `ecs-core` and `ecs-schedule`. Each is documented on the trait of the same name.
//!
//! The macros find those crates, or `ecs-runtime`, in your `Cargo.toml` under any name. If you depend on them only
//! through another crate, name that crate's re-export: `#[ecs(crate = engine::ecs)]`.

#![forbid(unsafe_code)]

mod bundle;
mod component;
mod input;
mod manifest;
mod map_entities;
mod query_data;
mod resource;
mod system_param;

use proc_macro::TokenStream;
use syn::DeriveInput;

fn expand(input: TokenStream, derive: fn(DeriveInput) -> syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    syn::parse(input).and_then(derive).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets entities hold this type.
#[proc_macro_derive(Component, attributes(component, require, entities, ecs))]
pub fn derive_component(input: TokenStream) -> TokenStream {
    expand(input, component::derive)
}

/// Lets a field of this type be marked `#[entities]`.
#[proc_macro_derive(MapEntities, attributes(entities, ecs))]
pub fn derive_map_entities(input: TokenStream) -> TokenStream {
    expand(input, map_entities::derive)
}

/// Lets a world hold one value of this type.
#[proc_macro_derive(Resource, attributes(resource, ecs))]
pub fn derive_resource(input: TokenStream) -> TokenStream {
    expand(input, resource::derive)
}

/// Makes a bundle of a struct whose fields are components or bundles.
#[proc_macro_derive(Bundle, attributes(ecs))]
pub fn derive_bundle(input: TokenStream) -> TokenStream {
    expand(input, bundle::derive)
}

/// Makes query data of a struct whose fields are query data.
#[proc_macro_derive(QueryData, attributes(query_data, ecs))]
pub fn derive_query_data(input: TokenStream) -> TokenStream {
    expand(input, query_data::derive)
}

/// Makes a system parameter of a struct whose fields are system parameters.
#[proc_macro_derive(SystemParam, attributes(ecs))]
pub fn derive_system_param(input: TokenStream) -> TokenStream {
    expand(input, system_param::derive)
}
