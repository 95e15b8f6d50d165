//! The committed `gleaner_abi.h` must be what cbindgen makes of the sources.

use std::path::Path;

#[test]
fn committed_header_matches_the_sources() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let mut generated = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut generated);
    // cbindgen emits every public constant, and the types of associated ones. Only `gc_*` and `GC_*` are interface.
    let is_internal = |line: &&str| {
        let name = line.strip_prefix("#define ").or(line.strip_prefix("typedef struct "));
        name.is_some_and(|name| !["gc_", "GC_", "GLEANER_"].iter().any(|prefix| name.starts_with(prefix)))
    };
    let generated = String::from_utf8(generated).unwrap();
    let blocks = generated.split("\n\n").filter(|block| !block.lines().any(|line| is_internal(&line)));
    let generated = blocks.collect::<Vec<_>>().join("\n\n");

    let path = root.join("include/gleaner_abi.h");
    if std::env::var_os("GLEANER_WRITE_HEADER").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed == generated, "run `GLEANER_WRITE_HEADER=1 cargo test --test header` and commit the result");
}
