//! `#[derive(QueryData)]`: delegates to the tuple of the struct's fields, and builds the struct in `item`.

use crate::input::{applied, crate_path, flags, struct_fields, tuple, unpack, with_lifetime};
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    DeriveInput, Error, Field, Fields, GenericArgument, Generics, Ident, PathArguments, Result, Type, parse_quote,
};

pub fn derive(input: DeriveInput) -> Result<TokenStream> {
    let ecs = crate_path(&input, "ecs-core")?;
    let fields = struct_fields(&input, "QueryData")?;
    if let Some(second) = input.generics.lifetimes().nth(1) {
        return Err(Error::new_spanned(second, "query data has one lifetime, for all its borrows; remove this one"));
    }
    let (name, generics) = (&input.ident, &input.generics);
    let asked: Vec<Type> = fields.iter().map(|field| field.ty.clone()).collect();
    if let Some(has) = asked.iter().find(|ty| asks_for(ty, "Has")) {
        return Err(Error::new_spanned(has, "a field can't be `Has<T>`, which yields a `bool`; write `Option<&'w T>`"));
    }
    if let Some(any) = asked.iter().find(|ty| asks_for(ty, "AnyOf")) {
        let message = "a field can't be `AnyOf`, which yields a tuple; write `Option` fields, and filter with `Or`";
        return Err(Error::new_spanned(any, message));
    }
    if let Some(lasting) = asked
        .iter()
        .find(|ty| matches!(ty, Type::Reference(to) if to.lifetime.as_ref().is_some_and(|life| life.ident == "static")))
    {
        return Err(Error::new_spanned(
            lasting,
            "query data borrows from the world; give the struct a lifetime `'w`, and write `&'w`",
        ));
    }
    let writes = !flags(&input, "query_data", &["mutable"])?.is_empty() || asked.iter().any(|ty| asks_for(ty, "Mut"));
    if !writes {
        return Ok(implement(&ecs, name, generics, fields, None));
    }
    let Some(lifetime) = generics.lifetimes().next().map(|parameter| &parameter.lifetime) else {
        return Err(Error::new_spanned(name, format!("query data that writes needs a lifetime: `struct {name}<'w>`")));
    };

    let (twin, mut twin_fields) = (format_ident!("{name}ReadOnly"), fields.clone());
    for (field, ty) in twin_fields.iter_mut().zip(field_types(&ecs, &applied(name, generics), fields)) {
        field.ty =
            Type::Verbatim(quote_spanned!(field.ty.span()=> <#ty as #ecs::QueryData>::Read<#lifetime, #lifetime>));
        field.attrs = vec![parse_quote!(#[doc = "The field of the same name, for reading."])];
    }
    let (visibility, bounds, doc) = (&input.vis, &generics.where_clause, format!("[`{name}`] for reading."));
    let body =
        if matches!(fields, Fields::Named(_)) { quote!(#bounds #twin_fields) } else { quote!(#twin_fields #bounds;) };
    let writing = implement(&ecs, name, generics, fields, Some(&twin));
    let reading = implement(&ecs, &twin, generics, &twin_fields, None);
    Ok(quote! {
        #[doc = #doc]
        #[allow(dead_code)]
        #visibility struct #twin #generics #body
        #writing
        #reading
    })
}

/// Whether `ty` is the query data type `name`, or contains that type in a tuple or an `Option`. `&mut` counts as `Mut`.
fn asks_for(ty: &Type, name: &str) -> bool {
    match ty {
        Type::Reference(reference) => name == "Mut" && reference.mutability.is_some(),
        Type::Tuple(tuple) => tuple.elems.iter().any(|part| asks_for(part, name)),
        Type::Paren(inner) => asks_for(&inner.elem, name),
        Type::Group(inner) => asks_for(&inner.elem, name),
        Type::Path(path) => path.path.segments.last().is_some_and(|last| match &last.arguments {
            PathArguments::AngleBracketed(inner) if last.ident == "Option" => {
                inner.args.iter().any(|argument| matches!(argument, GenericArgument::Type(ty) if asks_for(ty, name)))
            }
            _ => last.ident == name,
        }),
        _ => false,
    }
}

/// The type of each field of `owner`, as a `QueryField` projection that has the field's span for error messages.
fn field_types(ecs: &TokenStream, owner: &Type, fields: &Fields) -> Vec<TokenStream> {
    let projection = |(index, field): (usize, &Field)| {
        let index = Literal::usize_unsuffixed(index);
        quote_spanned!(field.ty.span()=> <#owner as #ecs::__private::QueryField<#index>>::Data)
    };
    fields.iter().enumerate().map(projection).collect()
}

/// The impls for the struct `name`. `twin` is the struct's read-only counterpart, or `None` if `name` is itself
/// read-only.
fn implement(
    ecs: &TokenStream,
    name: &Ident,
    generics: &Generics,
    fields: &Fields,
    twin: Option<&Ident>,
) -> TokenStream {
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let field_impls = fields.iter().enumerate().map(|(index, Field { ty, .. })| {
        quote!(impl #parameters #ecs::__private::QueryField<#index> for #name #arguments #bounds { type Data = #ty; })
    });
    let types = field_types(ecs, &parse_quote!(Self), fields);
    let parts = tuple(&types);
    let as_data = quote!(<#parts as #ecs::QueryData>);
    let at = with_lifetime(&applied(name, generics), generics, "'__w");
    let read = twin.map_or_else(|| at.clone(), |twin| with_lifetime(&applied(twin, generics), generics, "'__s"));
    let (pattern, built) = unpack(fields);
    // A field that borrows for `'static` would outlive the world, so each field must borrow for the struct's lifetime.
    let checks = types.iter().zip(field_types(ecs, &at, fields)).map(|(ty, moved)| {
        let read_only = twin.is_none().then(|| quote!(#ecs::__private::assert_read_only::<#ty>();));
        quote!(#ecs::__private::assert_at::<'__w, #ty, #moved>(); #read_only)
    });
    let read_only = twin.is_none().then(|| {
        quote! {
            // SAFETY: the terms and the cursor are those of the fields, and the `assert_read_only` calls in `slice`
            // compile only if every field is `ReadOnlyQueryData`.
            unsafe impl #parameters #ecs::ReadOnlyQueryData for #name #arguments #bounds {}
        }
    });
    quote! {
        #(#field_impls)*
        // SAFETY: `terms`, `open`, `item` and `slice` all delegate to the tuple of the fields, so `terms` reports every
        // access. `item` compiles only if the tuple's items are the struct's fields, and the `assert_at` calls in
        // `slice` compile only if `At` changes nothing but their lifetime.
        unsafe impl #parameters #ecs::QueryData for #name #arguments #bounds {
            type Item = Self;
            type Slice<'__w> = #as_data::Slice<'__w>;
            type At<'__w> = #at;
            type Read<'__w, '__s> = #read;
            type Ids = #as_data::Ids;
            type Cursor = #as_data::Cursor;
            const CHECK: () = #as_data::CHECK;
            const READS_MARKS: ::core::primitive::bool = #as_data::READS_MARKS;

            #[inline(always)]
            fn terms(__optional: ::core::primitive::bool, __visit: &mut impl ::core::ops::FnMut(#ecs::__private::Term)) {
                #as_data::terms(__optional, __visit);
            }

            #[inline(always)]
            fn ids(__storage: &#ecs::__private::Storage) -> Self::Ids {
                #as_data::ids(__storage)
            }

            #[inline(always)]
            unsafe fn open(__columns: &#ecs::__private::ColumnsOf<Self>, __run: &#ecs::__private::Run<'_>) -> Self::Cursor {
                // SAFETY: `Self` has the tuple's ids and terms, so both `open` functions have the same conditions.
                unsafe { #as_data::open(__columns, __run) }
            }

            #[inline(always)]
            unsafe fn open_row(__addresses: &#ecs::__private::AddressesOf<Self>, __row: &#ecs::__private::Row<'_>) -> Self::Cursor {
                // SAFETY: `Self` has the tuple's ids and terms, so both `open_row` functions have the same conditions.
                unsafe { #as_data::open_row(__addresses, __row) }
            }

            #[inline(always)]
            unsafe fn item(__cursor: &Self::Cursor, __row: ::core::primitive::usize) -> Self {
                // SAFETY: the cursor came from the tuple's `open`, and `Self` has the tuple's terms, so both `item`
                // functions have the same conditions.
                let #pattern = unsafe { #as_data::item(__cursor, __row) };
                Self #built
            }

            #[inline(always)]
            unsafe fn slice<'__w>(
                __cursor: &Self::Cursor,
                __rows: ::core::ops::Range<::core::primitive::usize>,
            ) -> Self::Slice<'__w> {
                #(#checks)*
                // SAFETY: the cursor came from the tuple's `open`, and `Self` has the tuple's terms, so both `slice`
                // functions have the same conditions.
                unsafe { #as_data::slice(__cursor, __rows) }
            }
        }
        #read_only
    }
}
