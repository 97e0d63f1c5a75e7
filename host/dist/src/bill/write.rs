//! Writing a bill. It has no time and no random number, so the same parts give the same bytes.

use std::collections::BTreeSet;

use brant_base::artifact;
use brant_crates::package_url;
use brant_sdk::Result;
use serde_json::{Value, json};

use crate::command_path;
use crate::inventory::{HOST_LICENSE, Inventory, Package};
use crate::release::LICENSE;
use crate::tree::Tree;

pub struct Bill {
    subject: Value,
    components: Vec<Value>,
    dependencies: Vec<Value>,
}

impl Bill {
    /// `texts` are licence texts, each after its name.
    pub fn new(kind: &str, subject: &Package, texts: &[(String, String)]) -> Self {
        Self { subject: component(kind, subject, texts), components: Vec::new(), dependencies: vec![relation(subject)] }
    }

    pub fn add(&mut self, kind: &str, package: &Package, texts: &[(String, String)]) {
        self.components.push(component(kind, package, texts));
        self.dependencies.push(relation(package));
    }

    pub fn finish(self) -> Result<String> {
        let mut bill = json!({
            "bomFormat": "CycloneDX", "specVersion": "1.6", "serialNumber": "", "version": 1,
            "metadata": {"component": self.subject}, "components": self.components, "dependencies": self.dependencies,
        });
        // A UUID of version 8, which may be made from a hash.
        let hash = artifact::hash(&serde_json::to_vec(&bill)?);
        let uuid = format!("{}-{}-8{}-8{}-{}", &hash[..8], &hash[8..12], &hash[12..15], &hash[15..18], &hash[18..30]);
        bill["serialNumber"] = format!("urn:uuid:{uuid}").into();
        Ok(serde_json::to_string_pretty(&bill)? + "\n")
    }
}

/// The bill of the distribution `tree`, which has all its other files.
pub fn of_distribution(inventory: &Inventory, tree: &Tree) -> Result<String> {
    let Inventory { name, version, platform, third_party, .. } = inventory;
    let shared = format!("share/{name}/");
    let texts = |paths: &[String]| -> Vec<(String, String)> {
        let text = |path: &String| {
            Some(brant_sdk::text::decode(&tree.files.get(&format!("{shared}{path}"))?.bytes).to_string())
        };
        paths.iter().filter_map(|path| Some((path.clone(), text(path)?))).collect()
    };
    let binary = |user: &str, version: &str, license: &str, file: &str| Package {
        name: user.into(),
        version: version.into(),
        license: license.into(),
        purl: package_url("generic", &format!("{name}/{user}"), version),
        hashes: [("SHA-256".into(), inventory.files[file].clone())].into(),
        depends_on: third_party
            .iter()
            .filter(|it| it.used_directly_by.contains(user))
            .map(|it| it.purl.clone())
            .collect(),
        ..Package::default()
    };
    let host = binary("host", &inventory.host_version, HOST_LICENSE, &command_path(name, platform));
    let mut plugins = Vec::new();
    for row in &inventory.plugins {
        let purl = package_url("generic", &format!("{name}/plugins/{}", row.name), &row.version);
        plugins.push((row, Package { purl, ..binary(&row.name, &row.version, &row.license, &row.file) }));
    }

    let whole = Package {
        name: name.clone(),
        version: version.clone(),
        purl: format!("{}?platform={platform}", package_url("generic", name, version)),
        depends_on: plugins.iter().map(|(_, it)| it).chain([&host]).map(|it| it.purl.clone()).collect(),
        ..Package::default()
    };
    let own_notices = tree.files.keys().filter_map(|path| path.strip_prefix(&shared));
    let own_notices: Vec<_> = own_notices.filter(|path| path.starts_with("notices/")).map(String::from).collect();
    let mut bill = Bill::new("application", &whole, &texts(&own_notices));
    bill.add("application", &host, &texts(&[LICENSE.into()]));
    for (row, plugin) in &plugins {
        bill.add("library", plugin, &texts(&row.notices));
        // To CycloneDX, an empty list says that there are no dependencies, and no list that they are not known.
        if plugin.depends_on.is_empty() {
            bill.dependencies.pop();
        }
    }
    let listed: BTreeSet<_> = third_party.iter().map(|package| &package.purl).collect();
    for package in third_party {
        let mut package = package.clone();
        package.depends_on.retain(|purl| listed.contains(purl));
        bill.add("library", &package, &texts(&package.notices));
    }
    bill.finish()
}

fn component(kind: &str, package: &Package, texts: &[(String, String)]) -> Value {
    let mut component = json!({"type": kind, "bom-ref": package.purl, "name": package.name, "purl": package.purl});
    if !package.version.is_empty() {
        component["version"] = json!(package.version);
    }
    if !package.authors.is_empty() {
        component["author"] = json!(package.authors);
    }
    if !package.hashes.is_empty() {
        component["hashes"] = package.hashes.iter().map(|(kind, hash)| json!({"alg": kind, "content": hash})).collect();
    }
    if !package.license.is_empty() {
        component["licenses"] = json!([{"expression": package.license}]);
    }
    // An expression can have no text beside it.
    if !texts.is_empty() {
        let licences = texts.iter().map(|(name, text)| json!({"license": {"name": name, "text": {"content": text}}}));
        component["evidence"] = json!({"licenses": licences.collect::<Value>()});
    }
    component
}

fn relation(package: &Package) -> Value {
    json!({"ref": package.purl, "dependsOn": package.depends_on})
}
