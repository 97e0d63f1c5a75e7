//! Bills of materials.

use std::collections::BTreeSet;
use std::env::consts::DLL_EXTENSION;

use super::*;

/// Checks a bill with CycloneDX's own package, and each package URL with that of the purl specification.
const VALIDATE: &str = r#"
import json, sys
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

for path in sys.argv[1:]:
    text = open(path, encoding="utf-8").read()
    error = JsonStrictValidator(SchemaVersion.V1_6).validate_str(text)
    assert error is None, str(error)[:2000]
    for component in json.loads(text)["components"]:
        assert PackageURL.from_string(component["purl"]).to_string() == component["purl"], component["purl"]
"#;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
fn component<'a>(bill: &'a Value, name: &str) -> &'a Value {
    list(&bill["components"]).iter().find(|component| component["name"] == name).expect(name)
}

fn dependencies<'a>(bill: &'a Value, name: &str) -> Option<&'a [Value]> {
    let row = list(&bill["dependencies"]).iter().find(|row| row["ref"] == component(bill, name)["bom-ref"])?;
    Some(list(&row["dependsOn"]))
}

fn texts(component: &Value) -> String {
    list(&component["evidence"]["licenses"])
        .iter()
        .map(|it| it["license"]["text"]["content"].as_str().unwrap())
        .collect()
}

/// Builds a brand with the real host and the example's gateway. Gives the files of its bill and of the gateway's.
fn build_with_gateway(home: &Home) -> [PathBuf; 2] {
    let library =
        home.write(&format!("work/acme/gateway.{DLL_EXTENSION}"), fs::read(plugins::example("gateway")).unwrap());
    let mut write_bill = Command::new(&home.program);
    succeed(write_bill.args(["brand", "bill"]).arg(plugins::repository().join("sdk/examples/gateway")).arg(&library));
    home.write("work/acme/brand.yaml", format!("name: acme\nplugins: [openai, developer, ./gateway.{DLL_EXTENSION}]"));
    assert_eq!(home.brant(&["brand", "build", "acme", "--out", "out", "--no-publish"]).ok().stderr, "");
    [home.path("work/out/share/acme/acme.cdx.json"), library.with_added_extension("cdx.json")]
}

#[test]
fn a_bill_has_every_part_with_its_url_hash_dependencies_and_licence_text() {
    let home = Home::new();
    let [file, _] = build_with_gateway(&home);
    let text = fs::read_to_string(file).unwrap();
    assert!(!text.contains(plugins::repository().to_str().unwrap()));
    let bill: Value = serde_json::from_str(&text).unwrap();
    let components = list(&bill["components"]);
    assert!(components.len() > 200);
    for it in components {
        assert!(texts(it).len() > 100, "{} has no licence text", it["name"]);
        assert!(it["hashes"].is_array() || !it["purl"].as_str().unwrap().starts_with("pkg:cargo/"), "{}", it["name"]);
    }
    assert_contains(&texts(component(&bill, "abi_stable")), "Permission is hereby granted");
    let sum = succeed(Command::new("shasum").args(["-a", "256"]).arg(home.path("work/out/bin/acme")));
    assert_eq!(component(&bill, "host")["hashes"], json!([{"alg": "SHA-256", "content": sum[..64]}]));

    let purl = |name: &str| &component(&bill, name)["purl"];
    assert_eq!(dependencies(&bill, "gateway").unwrap(), [purl("brant-sdk").clone()]);
    assert!(dependencies(&bill, "brant-sdk").unwrap().contains(purl("serde_json")));
    assert!(dependencies(&bill, "serde_json").unwrap().contains(purl("itoa")));

    // Each component is reached from the whole, and nothing else is.
    let mut reached = BTreeSet::new();
    let mut pending = vec![&bill["metadata"]["component"]["bom-ref"]];
    while let Some(next) = pending.pop() {
        let row = list(&bill["dependencies"]).iter().find(|row| row["ref"] == *next).unwrap();
        pending.extend(list(&row["dependsOn"]).iter().filter(|it| reached.insert(it.as_str().unwrap())));
    }
    assert_eq!(reached, components.iter().map(|it| it["bom-ref"].as_str().unwrap()).collect());
}

#[test]
fn no_package_of_any_stock_plugin_lacks_a_licence_text() {
    let packed = fs::read(Path::new(env!("OUT_DIR")).join("papers.deflate")).unwrap();
    let json = std::io::read_to_string(flate2::read::DeflateDecoder::new(&*packed)).unwrap();
    let papers: Value = serde_json::from_str(&json).unwrap();
    let packages: Value = serde_json::from_str(papers["packages.json"].as_str().unwrap()).unwrap();
    assert!(list(&packages).iter().any(|it| it["name"] == "opentelemetry"));
    for package in list(&packages).iter().filter(|package| list(&package["notices"]).is_empty()) {
        let mut ids = package["license"].as_str().unwrap().split([' ', '(', ')']);
        assert!(ids.any(|id| papers[format!("licenses/standard/{id}")].is_string()), "{package}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_plugins_bill_may_come_from_any_program_and_its_gaps_are_named() {
    let home = Home::new();
    add_plugin(&home, "own");
    let mut version = 0;
    let mut build = || {
        version += 1;
        build(&home, &format!("plugins: [./own.so]\nversion: {version}.0.0"), &platform(), &[])
    };
    let bill = || serde_json::from_str::<Value>(&home.read("work/out/share/acme/acme.cdx.json")).unwrap();
    build().fails(0, "brand.yaml:2: plugins: the bill of materials will lack what `own` is built from");
    assert_eq!(dependencies(&bill(), "own"), None);

    for (text, message) in [("{", "own.so.cdx.json"), ("{}", "not a CycloneDX bill")] {
        home.write("work/acme/own.so.cdx.json", text);
        build().fails(1, message);
    }
    let theirs = json!({
        "bomFormat": "CycloneDX",
        "metadata": {"component": {"bom-ref": "0", "hashes": [{"alg": "SHA-256", "content": "0".repeat(64)}]}},
        "components": [
            {"bom-ref": "1", "name": "uuid", "purl": "pkg:golang/uuid@v1", "licenses": [{"license": {"id": "MIT"}}]},
            {"bom-ref": "2", "name": "../sys", "licenses": [{"license": {"name": "Ours", "text": {"content": "VXNlIGl0", "encoding": "base64"}}}]},
            {"name": "odd", "purl": "pkg:golang/odd@v1", "licenses": [{"expression": "EUPL-1.2"}]},
            {"name": "tester", "scope": "excluded"},
        ],
        "dependencies": [{"ref": "0", "dependsOn": ["1"]}, {"ref": "1", "dependsOn": ["2", "missing"]}],
    });
    home.write("work/acme/own.so.cdx.json", format!("\u{feff}{theirs}"));
    let warnings = build().fails(0, "is for another build of `own`").stderr;
    assert_contains(&warnings, "no licence text is known for odd;");
    let bill = bill();
    assert_eq!(list(&bill["components"]).len(), 5);
    assert_eq!(dependencies(&bill, "own").unwrap(), ["pkg:golang/uuid@v1"]);
    assert_eq!(dependencies(&bill, "uuid").unwrap(), [component(&bill, "../sys")["purl"].clone()]);
    assert_contains(&texts(component(&bill, "uuid")), "Permission is hereby granted");
    assert_eq!(texts(component(&bill, "../sys")), "Use it");

    home.brant(&["brand", "bill", "acme", "acme/own.so"]).fails(1, "no crate is here");
    home.brant(&["brand", "bill", "acme", "acme/brand.yaml"]).fails(1, "not a shared library");
}

#[test]
#[ignore = "needs Python's cyclonedx-python-lib"]
fn bills_pass_cyclonedxs_schema() {
    let home = Home::new();
    succeed(Command::new("python3").args(["-c", VALIDATE]).args(build_with_gateway(&home)));
}
