use crate::harness::check;

#[test]
fn set_honours_its_conditions() {
    check(&[
        ("set k a xx", "nil"),
        ("set k a nx", "OK"),
        ("set k b nx get", r#""a""#),
        ("set k b ifeq x", "nil"),
        ("set k b ifeq a", "OK"),
        ("set k c nx xx", "-ERR syntax error"),
        ("mget k missing", r#"["b", nil]"#),
    ]);
}
