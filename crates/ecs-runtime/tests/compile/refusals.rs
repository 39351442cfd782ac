//! Programs that must not compile. Each file in `refused` has a twin in `accepted` with the same
//! items, mended, which shows that they fail for the reason given.
//!
//! After a change to a message or to the compiler, run this with `TRYBUILD=overwrite` and read the diff.

#[test]
fn mistakes_are_refused_with_the_recorded_messages() {
    let cases = trybuild::TestCases::new();
    // With a case that must pass, trybuild builds where it would only check. Errors in constants need that.
    cases.pass("tests/compile/accepted/*.rs");
    cases.compile_fail("tests/compile/refused/*.rs");
}
