//! Macros that make a type differ from what a derive saw, for the tests of the derives.

#![forbid(unsafe_code)]

use proc_macro::{Span, TokenStream, TokenTree};
use std::sync::Mutex;

/// Puts its arguments in place of the item. A derive above it has already seen the original.
#[proc_macro_attribute]
pub fn replace_with(replacement: TokenStream, _item: TokenStream) -> TokenStream {
    replacement
}

/// `in_turn!(A; B)` is `A` when it is first expanded, then `B`, and then an error.
#[proc_macro]
pub fn in_turn(choices: TokenStream) -> TokenStream {
    // By line, since a derive's copies of a call keep its place.
    static EXPANDED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let (mut expanded, line) = (EXPANDED.lock().unwrap(), Span::call_site().line());
    let turn = expanded.iter().filter(|&&earlier| earlier == line).count();
    expanded.push(line);

    let tokens = Vec::from_iter(choices);
    let choice = tokens.split(|token| matches!(token, TokenTree::Punct(mark) if *mark == ';')).nth(turn);
    choice.expect("expanded more often than it has choices").iter().cloned().collect()
}
