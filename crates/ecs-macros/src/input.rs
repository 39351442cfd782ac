//! Helpers that the derives share for reading their input and building types from it.

use crate::manifest::crate_name;
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use std::mem;
use syn::{Data, DeriveInput, Error, Fields, Generics, Ident, Lifetime, Path, Result, Type, parse_quote};

/// The path by which the user's crate names the package `home`, or `ecs-runtime`, which re-exports `home`.
pub fn crate_path(input: &DeriveInput, home: &str) -> Result<TokenStream> {
    let mut given: Option<Path> = None;
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("ecs")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("crate") {
                return Err(meta.error("unknown option; write `#[ecs(crate = path)]`"));
            }
            given = Some(meta.value()?.parse()?);
            Ok(())
        })?;
    }
    if let Some(path) = given {
        return Ok(path.into_token_stream());
    }
    // A crate that lists both packages in one section gets `ecs-runtime`. The engine's own crates prefer `home`, since
    // `ecs-runtime` can't refer to itself by name.
    let is_ours = std::env::var("CARGO_PKG_NAME").is_ok_and(|name| name == home || name == "ecs-runtime");
    let candidates = if is_ours { [home, "ecs-runtime"] } else { ["ecs-runtime", home] };
    let found = std::env::var_os("CARGO_MANIFEST_DIR").and_then(|folder| crate_name(folder.as_ref(), &candidates));
    let name = format_ident!("{}", found.unwrap_or_else(|| "ecs_runtime".into()));
    Ok(quote!(::#name))
}

/// The words inside every `#[attribute(..)]`, each of which must be one of `known`.
pub fn flags(input: &DeriveInput, attribute: &str, known: &[&str]) -> Result<Vec<Ident>> {
    let mut flags = Vec::new();
    for found in input.attrs.iter().filter(|found| found.path().is_ident(attribute)) {
        found.parse_nested_meta(|meta| match meta.path.get_ident() {
            Some(flag)
                if known.iter().any(|known| flag == known)
                    && (meta.input.is_empty() || meta.input.peek(syn::Token![,])) =>
            {
                flags.push(flag.clone());
                Ok(())
            }
            _ => Err(meta.error(format!("unknown option; `#[{attribute}(..)]` takes `{}`", known.join("`, `")))),
        })?;
    }
    Ok(flags)
}

pub fn struct_fields<'a>(input: &'a DeriveInput, derive: &str) -> Result<&'a Fields> {
    match &input.data {
        Data::Struct(data) => Ok(&data.fields),
        _ => Err(Error::new_spanned(&input.ident, format!("`{derive}` needs a struct, with a field for each part"))),
    }
}

/// The generics of a type that a world stores, with `Send + Sync + 'static` bounds, and `Clone` if `must_clone`.
pub fn stored_generics(input: &DeriveInput, must_clone: bool) -> Result<Generics> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(lifetime, "a world can't store borrows; own the data, or use `'static`"));
    }
    let mut generics = input.generics.clone();
    let bounds = &mut generics.make_where_clause().predicates;
    if !input.generics.params.is_empty() {
        bounds.push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static));
    }
    if must_clone {
        bounds.push(parse_quote!(Self: ::core::clone::Clone));
    }
    Ok(generics)
}

/// `ty` with each lifetime parameter of `generics` replaced by `lifetime`.
pub fn with_lifetime(ty: &Type, generics: &Generics, lifetime: &str) -> Type {
    fn replace(tokens: TokenStream, generics: &Generics, name: &Ident) -> TokenStream {
        let mut follows_quote = false;
        let swap = |token: TokenTree| {
            let is_lifetime =
                mem::replace(&mut follows_quote, matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\''));
            match token {
                TokenTree::Ident(found)
                    if is_lifetime && generics.lifetimes().any(|own| own.lifetime.ident == found) =>
                {
                    name.clone().into()
                }
                TokenTree::Group(group) => {
                    let mut replaced = Group::new(group.delimiter(), replace(group.stream(), generics, name));
                    replaced.set_span(group.span());
                    replaced.into()
                }
                other => other,
            }
        };
        tokens.into_iter().map(swap).collect()
    }
    Type::Verbatim(replace(ty.to_token_stream(), generics, &Lifetime::new(lifetime, Span::call_site()).ident))
}

/// The type `name` with the parameters of `generics` as its arguments.
pub fn applied(name: &Ident, generics: &Generics) -> Type {
    let arguments = generics.split_for_impl().1;
    parse_quote!(#name #arguments)
}

/// A tuple of `parts`, nested where there are more than the 16 that tuples support.
pub fn tuple(parts: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
    let parts: Vec<TokenStream> = parts.into_iter().map(ToTokens::into_token_stream).collect();
    if parts.len() <= 16 {
        quote!((#(#parts,)*))
    } else {
        tuple(parts.chunks(16).map(|group| quote!((#(#group,)*))).collect::<Vec<_>>())
    }
}

pub fn field_names(fields: &Fields) -> Vec<Ident> {
    (0..fields.len()).map(|index| format_ident!("__field{index}")).collect()
}

/// A pattern that matches the `tuple` of the fields, and the field list that builds the struct from its bindings.
pub fn unpack(fields: &Fields) -> (TokenStream, TokenStream) {
    let names = field_names(fields);
    let members = fields.members();
    (tuple(&names), quote!({ #(#members: #names,)* }))
}
