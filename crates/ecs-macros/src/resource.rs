//! `#[derive(Resource)]`, with its `#[resource(..)]` attribute.

use crate::input::{crate_path, flags, stored_generics};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Result};

pub fn derive(input: DeriveInput) -> Result<TokenStream> {
    let ecs = crate_path(&input, "ecs-core")?;
    let flags = flags(&input, "resource", &["transient", "clone"])?;
    let generics = stored_generics(&input, flags.iter().any(|flag| flag == "clone"))?;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;
    let transient = flags.iter().any(|flag| flag == "transient").then(|| quote!(.transient()));
    Ok(quote! {
        impl #parameters #ecs::Resource for #name #arguments #bounds {
            #[inline]
            fn options() -> #ecs::ResourceOptions<Self> {
                use #ecs::__private::Fallback as _;
                let __probe = || #ecs::__private::Probe::<Self>(::core::marker::PhantomData);
                __probe().debug_resource(__probe().clone_resource(#ecs::ResourceOptions::<Self>::new() #transient))
            }
        }
    })
}
