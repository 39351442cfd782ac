//! `#[derive(MapEntities)]`, and the `#[entities]` attribute that it shares with `#[derive(Component)]`.

use crate::input::crate_path;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Generics, Member, Meta, Result, Type, parse_quote};

pub fn derive(input: DeriveInput) -> Result<TokenStream> {
    let (ecs, marked) = (crate_path(&input, "ecs-core")?, MarkedFields::of(&input)?);
    if marked.is_empty() {
        return Err(Error::new_spanned(&input.ident, "mark each field that holds ids with `#[entities]`"));
    }
    let mut generics = input.generics.clone();
    marked.add_bounds(&mut generics, &ecs);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (name, body) = (&input.ident, marked.map_ids(&ecs));
    Ok(quote! {
        impl #parameters #ecs::MapEntities for #name #arguments #bounds {
            fn map_entities(&mut self, __map: &mut dyn ::core::ops::FnMut(#ecs::Entity) -> #ecs::Entity) {
                let __value = self;
                #body
            }
        }
    })
}

/// The fields marked `#[entities]`, each with the path of its struct or variant.
pub struct MarkedFields<'a>(Vec<(TokenStream, Member, &'a Type)>);

fn find_mark(attributes: &[Attribute]) -> Option<&Attribute> {
    attributes.iter().find(|attribute| attribute.path().is_ident("entities"))
}

impl<'a> MarkedFields<'a> {
    pub fn of(input: &'a DeriveInput) -> Result<Self> {
        let mut misplaced = find_mark(&input.attrs);
        let shapes: Vec<(TokenStream, &Fields)> = match &input.data {
            Data::Struct(data) => vec![(quote!(Self), &data.fields)],
            Data::Enum(data) => {
                misplaced = misplaced.or_else(|| data.variants.iter().find_map(|variant| find_mark(&variant.attrs)));
                let shape = |syn::Variant { ident, fields, .. }: &'a syn::Variant| (quote!(Self::#ident), fields);
                data.variants.iter().map(shape).collect()
            }
            Data::Union(data) => {
                misplaced = misplaced.or_else(|| data.fields.named.iter().find_map(|field| find_mark(&field.attrs)));
                Vec::new()
            }
        };
        if let Some(mark) = misplaced {
            return Err(Error::new_spanned(mark, "put `#[entities]` on a field of a struct or an enum"));
        }
        let mut marked = Vec::new();
        for (path, fields) in shapes {
            for (member, field) in fields.members().zip(fields) {
                match find_mark(&field.attrs).map(|mark| &mark.meta) {
                    Some(Meta::Path(_)) => marked.push((path.clone(), member, &field.ty)),
                    Some(other) => return Err(Error::new_spanned(other, "`#[entities]` takes no options")),
                    None => {}
                }
            }
        }
        Ok(Self(marked))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Requires `MapEntities` of the fields of a generic type.
    pub fn add_bounds(&self, generics: &mut Generics, ecs: &TokenStream) {
        if !generics.params.is_empty() {
            let bounds =
                self.0.iter().map(|(_, _, ty)| -> syn::WherePredicate { parse_quote!(#ty: #ecs::MapEntities) });
            generics.make_where_clause().predicates.extend(bounds);
        }
    }

    /// Statements that map the ids in `__value`, a `&mut Self`, through `__map`.
    pub fn map_ids(&self, ecs: &TokenStream) -> TokenStream {
        let (field, map) = (quote!(__field), quote!(__map));
        let statements = self.0.iter().map(|(path, member, ty)| {
            let call = quote_spanned!(ty.span()=> <#ty as #ecs::MapEntities>::map_entities(#field, #map));
            quote! {
                #[allow(irrefutable_let_patterns)]
                if let #path { #member: #field, .. } = __value { #call; }
            }
        });
        quote!(#(#statements)*)
    }
}
