//! `#[derive(SystemParam)]`: the struct's state is the tuple of its fields' states.

use crate::input::{applied, crate_path, field_names, struct_fields, tuple, unpack, with_lifetime};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Field, Result};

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
    // Uses the field's span, so that an error points at the field.
    let as_param = |field: &Field, lifetime: &str| {
        let ty = with_lifetime(&field.ty, generics, lifetime);
        quote_spanned!(field.ty.span()=> <#ty as #ecs::SystemParam>)
    };
    let states = tuple(
        fields.iter().map(|field| as_param(field, "'static")).map(|param| quote_spanned!(param.span()=> #param::State)),
    );
    let (names, borrowed) = (field_names(fields), fields.iter().map(|field| as_param(field, "'__w")));
    let item = with_lifetime(&applied(name, generics), generics, "'__w");
    let (pattern, built) = unpack(fields);
    Ok(quote! {
        // SAFETY: the tuple of states reports the access of all fields as held at once, and `fetch` fetches each field
        // from that field's own state. The struct holds only the fields' items, so it owns no more than they do.
        unsafe impl #parameters #ecs::SystemParam for #name #arguments #bounds {
            type State = #states;
            type Item<'__w> = #item;

            #[inline]
            unsafe fn fetch<'__w>(
                __state: &'__w mut Self::State,
                __context: #ecs::__private::Context<'__w>,
            ) -> ::core::result::Result<Self::Item<'__w>, #ecs::__private::WorldError> {
                let #pattern = __state;
                // SAFETY: `fetch` requires the access that the tuple of states reports, which includes this field's
                // access and has no conflict between fields.
                #(let #names = unsafe { #borrowed::fetch(#names, __context) }?;)*
                ::core::result::Result::Ok(#name #built)
            }
        }
        impl #parameters #ecs::__private::CopiedParam for #name #arguments #bounds {}
    })
}
