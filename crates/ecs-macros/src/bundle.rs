//! `#[derive(Bundle)]`: visits each field of a struct at its offset.

use crate::input::{crate_path, field_names, stored_generics, struct_fields};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, DeriveInput, Error, Ident, Result, parse_quote};

pub fn derive(input: DeriveInput) -> Result<TokenStream> {
    let ecs = crate_path(&input, "ecs-core")?;
    let fields = struct_fields(&input, "Bundle")?;
    let is_packed =
        |repr: &&Attribute| repr.path().is_ident("repr") && repr.to_token_stream().to_string().contains("packed");
    if let Some(repr) = input.attrs.iter().find(is_packed) {
        return Err(Error::new_spanned(repr, "a bundle's fields must be aligned; remove `packed`"));
    }
    let mut generics = stored_generics(&input, false)?;
    if !input.generics.params.is_empty() {
        let types = fields.iter().map(|field| &field.ty);
        generics
            .make_where_clause()
            .predicates
            .extend(types.map(|ty| -> syn::WherePredicate { parse_quote!(#ty: #ecs::Bundle) }));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;
    let members: Vec<_> = fields.members().collect();
    let visits = fields.iter().zip(&members).map(|(field, member)| {
        // The closure's borrow makes the compiler infer the field's real type, and fails to compile for a packed
        // struct.
        let (offset, visitor) = (quote!(__offset), quote!(__visitor));
        quote_spanned! {field.ty.span()=>
            #ecs::__private::visit_field(|this: &Self| &this.#member, #offset + ::core::mem::offset_of!(Self, #member), #visitor);
        }
    });
    let have_children = fields.iter().zip(&members).map(|(field, member)| {
        quote_spanned!(field.ty.span()=> #ecs::__private::field_has_children(|this: &Self| &this.#member))
    });
    let names = field_names(fields);
    let moves = fields.iter().zip(&names).map(|(field, name)| {
        let name = Ident::new(&name.to_string(), name.span().located_at(field.ty.span()));
        quote!(#ecs::__private::Probe::<Self>(::core::marker::PhantomData).move_field(#name);)
    });
    // An attribute macro below the derive may have changed the type. A pattern without `..` compiles only for a struct
    // with exactly these fields, and can move them out only if that skips no `Drop` impl of the struct.
    let take_apart = quote! {
        let _ = |__bundle: Self| {
            use #ecs::__private::Fallback as _;
            let Self { #(#members: #names),* } = __bundle;
            #(#moves)*
        };
    };
    Ok(quote! {
        // SAFETY: the pattern in `take_apart` compiles only if `members` lists every field. `visit` visits each field
        // once, at the offset that `offset_of!` gives.
        unsafe impl #parameters #ecs::Bundle for #name #arguments #bounds {
            const HAS_CHILDREN: ::core::primitive::bool = false #(|| #have_children)*;

            #[inline(always)]
            fn visit(__offset: ::core::primitive::usize, __visitor: &mut impl #ecs::__private::PartVisitor) {
                #take_apart
                #(#visits)*
            }
        }
    })
}
