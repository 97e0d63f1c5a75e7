//! A real registry, with a password and TLS, and `oras` beside us. CI runs these; they need `docker-registry`,
//! `htpasswd` and `oras`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{Vendor, ask_nova, for_another_machine, found, hash_of, listed, lock_of, nova, plugin, text};
use crate::support::plugins::{Unruly, succeed};
use crate::support::{Home, Output, assert_contains};

struct Registry {
    files: Home,
    process: Child,
    host: String,
}

impl Registry {
    fn start() -> Self {
        let files = Home::new();
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "A company");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
        files.write("authority.pem", authority.pem());
        files.write("server.pem", certificate.pem());
        files.write("server.key", key.serialize_pem());
        succeed(Command::new("htpasswd").arg("-Bbc").arg(files.path("passwords")).args(["me", "hunter2"]));
        let config = "version: 0.1\n\
            log: {accesslog: {disabled: true}}\n\
            storage: {filesystem: {rootdirectory: storage}}\n\
            auth: {htpasswd: {realm: test, path: passwords}}\n\
            http: {addr: '127.0.0.1:0', tls: {certificate: server.pem, key: server.key}}\n";
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(files.write("config.yml", config)).current_dir(files.path(""));
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let host = log.find_map(|line| Some(line.split_once("listening on ")?.1.split_once(',')?.0.to_owned()));
        std::thread::spawn(move || log.count());
        Self { files, process, host: host.expect("the registry starts") }
    }

    /// Has a home trust the company's authority.
    fn trust(&self, home: &mut Home) {
        home.prepare_runs(&format!("export SSL_CERT_FILE='{}'", self.files.path("authority.pem").display()));
    }

    fn oras(&self, home: &Home, args: &[&str]) -> String {
        let mut oras = Command::new("oras");
        oras.args(args).current_dir(home.path("work")).env("HOME", home.path("")).env_remove("DOCKER_CONFIG");
        succeed(oras.env("SSL_CERT_FILE", self.files.path("authority.pem")))
    }

    fn log_in(&self, home: &Home) {
        // With a login in it already, `oras` looks for no keychain.
        home.write(".docker/config.json", r#"{"auths": {"127.0.0.1:1": {}}}"#);
        self.oras(home, &["login", &self.host, "--username", "me", "--password", "hunter2"]);
    }

    fn member(&self) -> Home {
        let mut home = Home::new();
        self.trust(&mut home);
        self.log_in(&home);
        home
    }

    fn vendor(&self) -> Vendor {
        let mut vendor = Vendor { index: format!("oci://{}/acme/plugins", self.host), ..Vendor::new() };
        self.trust(&mut vendor.home);
        self.log_in(&vendor.home);
        vendor
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn publish_search_install_update_withdraw_lock_and_mirror() {
    let registry = Registry::start();
    let vendor = registry.vendor();
    vendor.publish(&[&nova("1.0.0")]).ok();

    let mut user = Home::new();
    vendor.add_to(&user, "acme").fails(1, "name its PEM file in SSL_CERT_FILE");
    registry.trust(&mut user);
    vendor.add_to(&user, "acme").fails(1, "wants a login, and none is stored");
    let wrong = serde_json::json!({"auths": {&registry.host: {"username": "me", "password": "wrong"}}});
    user.write(".docker/config.json", wrong.to_string());
    vendor.add_to(&user, "acme").fails(1, "answered 401");
    registry.log_in(&user);
    vendor.add_to(&user, "acme").ok();
    assert_eq!(found(&user, &["nova"]), ["nova 1.0.0"]);
    plugin(&user, &["install", "nova"]).ok();

    vendor.publish(&[&nova("1.1.0")]).ok();
    plugin(&user, &["update"]).ok();
    assert_eq!(ask_nova(&user), "version 1.1.0");
    vendor.command(&["withdraw", "nova@1.1.0"]).ok();
    plugin(&user, &["update", "--check"]).fails(1, "nova 1.1.0 has been withdrawn");
    vendor.publish(&[&nova("1.2.0")]).ok();
    plugin(&user, &["update"]).ok();

    plugin(&user, &["lock"]).ok();
    let inside = format!("oci://{}/inside", registry.host);
    plugin(&user, &["mirror", "--to", "stick"]).ok();
    plugin(&user, &["mirror", "--from", "stick", "--to", &inside]).ok();
    for (home, mirror) in [(Home::new(), text(&user.path("work/stick"))), (registry.member(), &inside)] {
        plugin(&home, &["sync", "--file", text(&lock_of(&user)), "--from", mirror]).ok();
        assert_eq!(listed(&home, "nova")["hash"], hash_of(&nova("1.2.0")));
    }

    registry.oras(&vendor.home, &["tag", &format!("{}/acme/plugins:nova-1.1.0", registry.host), "nova-1.2.0"]);
    plugin(&user, &["install", "nova"]).fails(1, "the tag nova-1.2.0 has been moved");
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn oras_copies_the_artifacts_unchanged_both_ways() {
    let registry = Registry::start();
    let vendor = registry.vendor();
    let home = &vendor.home;
    let (foreign, _) = for_another_machine(home, &nova("1.0.0"));
    vendor.publish(&[&nova("1.0.0"), &foreign]).ok();
    plugin(home, &["publish", text(&nova("1.0.0")), text(&foreign), "--to", "ours", "--key", "vendor.key"]).ok();

    let published = format!("{}/acme/plugins", registry.host);
    let uploaded = format!("{}/uploaded", registry.host);
    for tag in ["catalogue", "nova-1.0.0"] {
        registry.oras(home, &["cp", &format!("{published}:{tag}"), "--to-oci-layout", &format!("theirs:{tag}")]);
        registry.oras(home, &["cp", "--from-oci-layout", &format!("ours:{tag}"), &format!("{uploaded}:{tag}")]);
    }
    let digest = |repository: &str| registry.oras(home, &["resolve", &format!("{repository}:nova-1.0.0")]);
    assert_eq!(digest(&published), digest(&uploaded));
    for copy in [text(&home.path("work/theirs")), &format!("oci://{uploaded}")] {
        let user = registry.member();
        plugin(&user, &["index", "add", "copy", copy, "--key", &vendor.public_key()]).ok();
        plugin(&user, &["install", "nova"]).ok();
        assert_eq!(listed(&user, "nova")["hash"], hash_of(&nova("1.0.0")));
    }

    registry.oras(home, &["pull", &format!("{published}:nova-1.0.0"), "--platform", "linux/amd64", "-o", "pulled"]);
    assert_eq!(std::fs::read_dir(home.path("work/pulled")).unwrap().count(), 2);
    assert_contains(&home.read("work/pulled/nova-linux-x86_64.so.minisig"), "nova 1.0.0");
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn publishers_at_once_lose_nothing() {
    let registry = Registry::start();
    let vendor = registry.vendor();
    let names = ["one", "two", "three", "four"];
    let libraries = names.map(|name| Unruly::named(name).build());
    for child in libraries.map(|library| vendor.publish(&[&library]).spawn()) {
        Output::of(child).expect(0);
    }
    let user = registry.member();
    vendor.add_to(&user, "acme").ok();
    assert_eq!(found(&user, &[]), ["four 1.0.0", "one 1.0.0", "three 1.0.0", "two 1.0.0"]);
}
