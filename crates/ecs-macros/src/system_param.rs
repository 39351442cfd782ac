//! A derived struct is the tuple of its fields, put into the struct at the last moment.

use crate::input::{applied, crate_path, struct_fields, tuple, unpack, with_lifetime};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Result};

pub fn derive(input: DeriveInput) -> Result<TokenStream> {
    let ecs = crate_path(&input, "ecs-schedule")?;
    let fields = struct_fields(&input, "SystemParam")?;
    let (name, generics) = (&input.ident, &input.generics);
    let mut bounded = generics.clone();
    for parameter in generics.type_params() {
        let parameter = &parameter.ident;
        bounded.make_where_clause().predicates.push(syn::parse_quote!(#parameter: 'static));
    }
    let (parameters, arguments, bounds) = bounded.split_for_impl();
    let parts = |lifetime: &str| tuple(fields.iter().map(|field| with_lifetime(&field.ty, generics, lifetime)));
    let (lasting, borrowed) = (parts("'static"), parts("'__w"));
    let item = with_lifetime(&applied(name, generics), generics, "'__w");
    let (pattern, built) = unpack(fields);
    Ok(quote! {
        // SAFETY: its state is that of the tuple of its fields, from which alone they are fetched.
        unsafe impl #parameters #ecs::SystemParam for #name #arguments #bounds {
            type State = <#lasting as #ecs::SystemParam>::State;
            type Item<'__w> = #item;

            #[inline]
            unsafe fn fetch<'__w>(
                __state: &'__w mut Self::State,
                __context: #ecs::__private::Context<'__w>,
            ) -> ::core::result::Result<Self::Item<'__w>, #ecs::__private::WorldError> {
                let #pattern = unsafe { <#borrowed as #ecs::SystemParam>::fetch(__state, __context) }?;
                ::core::result::Result::Ok(#name #built)
            }
        }
    })
}
