//! `#[derive(Component)]`, with its `#[component(..)]`, `#[require(..)]` and `#[entities]` attributes.

use crate::input::{crate_path, flags, stored_generics};
use crate::map_entities::MarkedFields;
use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, Member, Result, Token, Type};

pub fn derive(input: DeriveInput) -> Result<TokenStream> {
    let ecs = crate_path(&input, "ecs-core")?;
    let flags = flags(&input, "component", &["indexed", "relation", "cascade", "clone", "sparse", "transient"])?;
    let flag = |name: &str| flags.iter().find(|flag| *flag == name);
    let marked = MarkedFields::of(&input)?;
    let must_clone = flag("clone").is_some() || !marked.is_empty() && !input.generics.params.is_empty();
    let mut generics = stored_generics(&input, must_clone)?;
    marked.add_bounds(&mut generics, &ecs);
    if flag("indexed").is_some() && flag("relation").is_none() && !generics.params.is_empty() {
        let bound = syn::parse_quote!(Self: ::core::hash::Hash + ::core::cmp::Eq + ::core::clone::Clone);
        generics.make_where_clause().predicates.push(bound);
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;

    let (mut indexing, mut index_impls, mut as_target) = (quote!(), quote!(), quote!());
    if let Some(relation) = flag("relation") {
        let (member, field) = only_field(&input).ok_or_else(|| {
            Error::new(relation.span(), format!("a relation is a newtype of its target: `struct {name}(Entity);`"))
        })?;
        let cascade = flag("cascade").is_some();
        indexing = quote!(.relation(#cascade));
        as_target = quote! {
            #[inline(always)]
            fn as_target(&self) -> ::core::option::Option<#ecs::Entity> {
                ::core::option::Option::Some(#ecs::__private::Relation::target(self))
            }
        };
        index_impls = quote_spanned! {field.ty.span()=>
            impl #parameters #ecs::__private::Relation for #name #arguments #bounds {
                #[inline(always)]
                fn target(&self) -> #ecs::Entity { self.#member }
                #[allow(clippy::init_numbered_fields)]
                fn pointing_at(__target: #ecs::Entity) -> Self { Self { #member: __target } }
            }
        };
    } else if let Some(cascade) = flag("cascade") {
        return Err(Error::new(cascade.span(), "only relations cascade; write `#[component(relation, cascade)]`"));
    } else if let Some(indexed) = flag("indexed") {
        indexing = quote_spanned!(indexed.span()=> .indexed());
    }
    let is_indexed = !indexing.is_empty();
    if is_indexed {
        index_impls.extend(quote! {
            impl #parameters #ecs::__private::DerivedIndex for #name #arguments #bounds { #as_target }
            impl #parameters #ecs::Indexed for #name #arguments #bounds {}
        });
    }

    if let Some(transient) = flag("transient").filter(|_| is_indexed) {
        let kind = if flag("relation").is_some() { "a relation" } else { "indexed" };
        return Err(Error::new(
            transient.span(),
            format!(
                "a transient component can't be {kind}, since a snapshot would hold its index without its values; \
                 write `sparse`, or find the holders with a query"
            ),
        ));
    }
    let is_transient = flag("transient").is_some();
    let is_sparse = is_transient || flag("sparse").is_some();

    let mut requirements = Vec::new();
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("require")) {
        requirements.extend(attribute.parse_args_with(Punctuated::<Requirement, Token![,]>::parse_terminated)?);
    }
    let requirements = requirements.iter().map(|Requirement { component, value }| match value {
        Some(value) => quote_spanned!(component.span()=> .require::<#component>(|| #value)),
        None => quote_spanned!(component.span()=> .require(<#component as ::core::default::Default>::default)),
    });

    let mapping = (!marked.is_empty()).then(|| {
        let body = marked.map_ids(&ecs);
        quote!(.map_entities(|__value, __map| { #body }))
    });

    Ok(quote! {
        impl #parameters #ecs::Component for #name #arguments #bounds {
            const INDEXED: ::core::primitive::bool = #is_indexed;
            const SPARSE: ::core::primitive::bool = #is_sparse;
            const TRANSIENT: ::core::primitive::bool = #is_transient;

            #[inline]
            fn options() -> #ecs::ComponentOptions<Self> {
                use #ecs::__private::Fallback as _;
                let __probe = || #ecs::__private::Probe::<Self>(::core::marker::PhantomData);
                let __options = #ecs::ComponentOptions::<Self>::new() #indexing #mapping #(#requirements)*;
                __probe().debug_component(__probe().clone_component(__options))
            }
        }
        #index_impls
    })
}

fn only_field(input: &DeriveInput) -> Option<(Member, &Field)> {
    let Data::Struct(data) = &input.data else { return None };
    data.fields.members().zip(&data.fields).next().filter(|_| data.fields.len() == 1)
}

/// `Type`, or `Type = value`.
struct Requirement {
    component: Type,
    value: Option<TokenStream>,
}

impl Parse for Requirement {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let usage = |span| {
            Error::new(span, "write `#[require(Position)]` for the default, or `#[require(Health = Health(100))]`")
        };
        let component = input.parse().map_err(|error| usage(error.span()))?;
        let value = if input.parse::<Option<Token![=]>>()?.is_some() { Some(expression(input)?) } else { None };
        if !input.is_empty() && !input.peek(Token![,]) {
            return Err(usage(input.span()));
        }
        Ok(Self { component, value })
    }
}

/// The tokens up to the next comma that is outside generic arguments. A full expression parser would add seconds to
/// every clean build.
fn expression(input: ParseStream<'_>) -> Result<TokenStream> {
    let (mut tokens, mut depth, mut previous) = (TokenStream::new(), 0_usize, ':');
    while tokens.is_empty() || !(input.is_empty() || depth == 0 && input.peek(Token![,])) {
        let token: TokenTree = input.parse()?;
        let mark = if let TokenTree::Punct(punct) = &token { punct.as_char() } else { ' ' };
        match mark {
            '<' if depth > 0 || previous == ':' => depth += 1,
            '>' if previous != '-' => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous = mark;
        tokens.extend([token]);
    }
    Ok(tokens)
}
