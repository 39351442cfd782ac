use crate::input::{crate_path, stored_generics, struct_fields};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, DeriveInput, Error, Result, parse_quote};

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
        // The borrow ties the field's real type to the offset, and refuses a packed struct.
        let (offset, visitor) = (quote!(__offset), quote!(__visitor));
        quote_spanned! {field.ty.span()=>
            #ecs::__private::visit_field(|this: &Self| &this.#member, #offset + ::core::mem::offset_of!(Self, #member), #visitor);
        }
    });
    // Taking the struct apart must be allowed, since its own `drop` never runs.
    let take_apart = quote!(let _ = |this: Self| { #(let _field = this.#members;)* };);
    Ok(quote! {
        // SAFETY: each field is visited once, at the offset that the compiler gives.
        unsafe impl #parameters #ecs::Bundle for #name #arguments #bounds {
            #[inline(always)]
            fn visit(__offset: ::core::primitive::usize, __visitor: &mut impl #ecs::__private::PartVisitor) {
                #take_apart
                #(#visits)*
            }
        }
    })
}
