//! Where Bedrock's credentials come from. `tests/vendors/check_requests.py` compares the signatures with botocore's.

use serde_json::json;

use super::streams::Reply;
use super::vendor::Vendor;
use super::wires::{CONVERSE, KEY};
use super::with_program;
use crate::support::server::Response;
use crate::support::{Home, Run, assert_contains};

const CONFIG: &str = "\u{feff}[default]\r\nregion = eu-west-1\r\ns3 =\r\n  region = nested\r\n\r\n\
    [profile work] ; a note\r\n# region = old\r\nRegion=ap-south-1\r\n\
    [profile helper]\r\ncredential_process = aws \"two words\"\r\n\
    [profile sso]\r\nsso_session = company\r\n[profile role]\r\nrole_arn = arn:aws:iam::1:role/r\r\n";

/// A home with AWS's files, and a CLI that logs its arguments and numbers its keys.
fn run(home: &Home, vendor: &Vendor, expiration: &str) -> Run {
    let keys = |name| format!("[{name}]\naws_access_key_id = AKID{name}\naws_secret_access_key = {KEY}\n");
    home.write(".aws/credentials", ["default", "work", "role"].map(keys).concat());
    home.write(".aws/config", CONFIG);
    let answer = json!({"Version": 1, "AccessKeyId": "AKID%d", "SecretAccessKey": KEY, "Expiration": expiration});
    let script = format!("printf '%s,' \"$@\" >> args; echo >> args; printf '{answer}' $(wc -l < args)");
    let run = CONVERSE.env.iter().fold(vendor.run(home, &[]), |run, (name, _)| run.without(name));
    with_program(home, run, "aws", &script)
}

/// The key's id and the region of each request, or its whole header if it is not signed.
fn signers(vendor: &Vendor) -> Vec<String> {
    let signer = |header: &str| match header.split(['=', '/']).collect::<Vec<_>>()[..] {
        [_, id, _, region, ..] => format!("{id} {region}"),
        _ => header.into(),
    };
    vendor.requests().iter().map(|request| signer(&request.headers["authorization"])).collect()
}

#[test]
fn credentials_and_region_are_found_in_the_usual_order() {
    let exported = |name| format!("configure,export-credentials,--format,process,--profile={name},\n");
    for (settings, signer, args) in [
        (&[][..], "AKIDdefault eu-west-1", String::new()),
        (&[("AWS_PROFILE", "work")], "AKIDwork ap-south-1", String::new()),
        (&[("AWS_PROFILE", "work"), ("AWS_REGION", "us-west-2")], "AKIDwork us-west-2", String::new()),
        (CONVERSE.env, "AKIDTEST eu-west-1", String::new()),
        (&[("AWS_BEARER_TOKEN_BEDROCK", KEY)], "Bearer test-key-123", String::new()),
        (&[("AWS_PROFILE", "helper")], "AKID1 us-east-1", "two words,\n".into()),
        (&[("AWS_PROFILE", "sso")], "AKID1 us-east-1", exported("sso")),
        (&[("AWS_PROFILE", "role")], "AKID1 us-east-1", exported("role")),
    ] {
        let (home, vendor) = (Home::new(), Vendor::script(&CONVERSE, [CONVERSE.says("Done.")]));
        home.write("work/args", "");
        run(&home, &vendor, "2999-01-01T00:00:00Z").with(settings).ok();
        assert_eq!((signers(&vendor), home.read("work/args")), (vec![signer.into()], args), "{settings:?}");
    }
}

#[test]
fn credentials_are_kept_until_they_expire_or_are_refused() {
    let echo = || CONVERSE.reply(&Reply::call("shell", json!({"command": "echo"})));
    let expired = Response::json(403, json!({"message": "The security token included in the request is expired"}));
    for (expiration, second, keys) in [
        ("2999-01-01T00:00:00+00:00", echo(), [1, 1, 1]),
        ("2001-01-01T00:00:00Z", echo(), [1, 2, 3]),
        ("2999-01-01T00:00:00Z", expired, [1, 1, 2]),
    ] {
        let vendor = Vendor::script(&CONVERSE, [echo(), second, CONVERSE.says("Done.")]);
        let home = Home::new();
        run(&home, &vendor, expiration).env("AWS_PROFILE", "sso").ok();
        assert_eq!(signers(&vendor), keys.map(|number| format!("AKID{number} us-east-1")));
    }
}

#[test]
fn failures_say_what_to_do_and_show_no_token() {
    let mismatch = json!({"message": "The signature does not match. host:h x-amz-security-token:session/tok"});
    let (home, vendor) = (Home::new(), Vendor::script(&CONVERSE, [Response::json(403, mismatch)]));
    run(&home, &vendor, "")
        .env("AWS_PROFILE", "absent")
        .fails(1, "or the profile `absent`; set AWS_BEARER_TOKEN_BEDROCK");
    let signed_out = with_program(&home, run(&home, &vendor, ""), "aws", "echo Token has expired >&2; exit 255");
    assert_contains(&signed_out.env("AWS_PROFILE", "sso").fails(1, "the profile `sso`").stderr, "Token has expired");
    assert!(!vendor.run(&home, &[]).fails(1, "The signature does not match").stderr.contains("session/tok"));
}

#[test]
fn a_model_named_by_its_arn_is_one_segment_of_the_path() {
    let vendor = Vendor::script(&CONVERSE, [CONVERSE.says("Done.")]);
    vendor.run_model(&Home::new(), "arn:aws:bedrock:us-east-1:1:application-inference-profile/a1", &[]).ok();
    let path = "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fa1/converse-stream";
    assert_eq!(vendor.last().path, path);
}
