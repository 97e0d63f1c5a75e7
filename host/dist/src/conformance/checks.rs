//! The rules.

use std::collections::BTreeSet;
use std::sync::Barrier;

use brant_sdk::ffi::abi;
use brant_sdk::http::ReadHttp;
use brant_sdk::mcp::CallTool;
use brant_sdk::testing::{HttpReply, TestInstance};
use brant_sdk::wire::{Cancel, Method};
use brant_sdk::{Context, Error, ErrorKind, Result};
use serde_json::{Value, json};

use super::probe::Probe;
use super::reply::{self, Answer, describe, gist};
use super::require;
use super::subject::Subject;

const THREADS: usize = 8;

/// Two instances are open at once, and closing one leaves the other be.
pub fn lifetime(subject: &Subject<'_>) -> Result<()> {
    let first = subject.open()?;
    let second = subject.open()?;
    let cancel = Probe::of::<Cancel>(json!({"call": 0}));
    let before = cancel.send(&second)?;
    first.close().context("`close` failed")?;
    same(&cancel, &second, &before, "after another instance was closed")?;
    second.close().context("`close` failed")
}

pub fn schemas(subject: &Subject<'_>) -> Result<()> {
    let instance = subject.open()?;
    for (probe, answer) in answers(subject, &instance)? {
        let is_missing = probe.required && gist(&answer) == Some(ErrorKind::Unsupported);
        require(!is_missing, format_args!("`{}` must be supported", probe.method))?;
    }
    if subject.kind == "extension" { tools(&instance) } else { Ok(()) }
}

fn tools(instance: &TestInstance) -> Result<()> {
    let tools = instance.tools().context("`tools/list` failed")?;
    require(tools == instance.tools()?, "`tools/list` differs from call to call, which defeats prompt caches")?;
    let mut names = BTreeSet::new();
    for tool in &tools {
        let name = &tool.name;
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let fault = format_args!("the tool name {name:?} must be 1 to 64 letters, digits, `-` or `_`");
        require(is_plain && (1..=64).contains(&name.len()), fault)?;
        require(names.insert(name), format_args!("two tools are called `{name}`"))?;
        require(!tool.description.is_empty(), format_args!("the tool `{name}` has no description"))?;
        let fault = format_args!("the `inputSchema` of the tool `{name}` must have the type \"object\"");
        require(tool.input_schema["type"] == "object", fault)?;
    }
    Ok(())
}

pub fn unknown_methods(subject: &Subject<'_>) -> Result<()> {
    let instance = subject.open()?;
    // The last three catch a comparison of prefixes.
    for method in ["later/method", "", "open/later", "tools/lis"] {
        let raw = instance.call_raw(method, json!({"params": {}}));
        let status = reply::judge(method, &raw).context(format_args!("`{method}`")).map(|_| raw.status)?;
        require(status == abi::UNSUPPORTED, format_args!("`{method}` returned status {status}, not 2 (unsupported)"))?;
    }
    Ok(())
}

pub fn unknown_fields(subject: &Subject<'_>) -> Result<()> {
    let instance = subject.open()?;
    // It comes first and holds known keys, to catch a parser that merely searches the text.
    let later = json!({"name": [{"params": null}], "call": "}\"", "model": 1.5e300});
    for (mut probe, answer) in answers(subject, &instance)? {
        let mut params = json!({"from_a_later_version": later});
        for (key, value) in probe.request["params"].as_object().into_iter().flatten() {
            params[key] = value.clone();
        }
        probe.request = json!({"from_a_later_version": later, "params": params});
        same(&probe, &instance, &answer, "with an unknown field")?;
    }
    Ok(())
}

pub fn malformed_requests(subject: &Subject<'_>) -> Result<()> {
    let instance = subject.open()?;
    for (probe, answer) in answers(subject, &instance)? {
        let keys = probe.request["params"].as_object().into_iter().flatten();
        let wrong_types: Value = keys.map(|(key, _)| (key.clone(), json!(7))).collect();
        for params in [json!({}), json!([]), wrong_types] {
            let malformed = Probe { request: json!({"params": params}), ..probe.clone() };
            let _any = malformed.send(&instance).context(format_args!("given {params}"))?;
        }
        same(&probe, &instance, &answer, "after a malformed request")?;
    }
    Ok(())
}

pub fn errors(subject: &Subject<'_>) -> Result<()> {
    match subject.kind {
        "provider" => provider_errors(subject),
        "extension" => {
            let call = Probe::of::<CallTool>(json!({"name": "no_such_tool", "arguments": {}}));
            let answer = call.send(&subject.open()?)?;
            require(!answer.is_ok_and(|result| result["isError"] != true), "a tool that does not exist succeeded")
        }
        _ => Ok(()),
    }
}

/// The kind decides whether the host retries, so it has to follow what the server did.
fn provider_errors(subject: &Subject<'_>) -> Result<()> {
    let status = |status| HttpReply::json(status, json!({"error": {"message": "refused"}}));
    for (what, reply, expected) in [
        ("status 401", status(401), Some(ErrorKind::Auth)),
        ("status 429", status(429), Some(ErrorKind::RateLimit)),
        ("status 503", status(503), Some(ErrorKind::Transient)),
        ("a cut connection", HttpReply::events([""; 0]).then_cut(), Some(ErrorKind::Transient)),
        ("an empty body", HttpReply::events([""; 0]), None),
    ] {
        let instance = subject.open_in(subject.host(reply))?;
        let answer = subject.chat().send(&instance)?;
        let is_right = answer.is_err() && (expected.is_none() || gist(&answer) == expected);
        let wanted = expected.map_or("an error".into(), |kind| format!("the kind {}", json!(kind)));
        let fault = format_args!("{what} from the server gave {}, not {wanted}", describe(&answer));
        require(is_right || instance.requests().is_empty(), fault)?;
    }
    Ok(())
}

pub fn concurrency(subject: &Subject<'_>) -> Result<()> {
    let instance = subject.open()?;
    let alone = answers(subject, &instance)?;
    let start = Barrier::new(THREADS);
    let work = || {
        start.wait();
        for (probe, answer) in &alone {
            same(probe, &instance, answer, "beside other calls")?;
        }
        subject.open()?.close()
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
        for thread in threads.into_iter() {
            thread.join().map_err(|_| Error::other("the check panicked"))??;
        }
        Ok(())
    })
}

/// Each call that reads from the network is cancelled there. One that goes on waiting runs into the time limit.
pub fn cancelling(subject: &Subject<'_>) -> Result<()> {
    let instance = subject.open_in(subject.host(HttpReply::events([""; 0]).then_stall()).cancel_at(ReadHttp::NAME))?;
    let stale = Probe::of::<Cancel>(json!({"call": u32::MAX})).send(&instance)?;
    let is_fine = matches!(gist(&stale), None | Some(ErrorKind::Unsupported));
    require(is_fine, format_args!("cancelling a call that is not running gave {}", describe(&stale)))?;
    for probe in subject.probes(&instance)? {
        let reads = instance.asked::<ReadHttp>().len();
        let answer = probe.send(&instance)?;
        let was_cancelled = probe.method == "provider/chat" && instance.asked::<ReadHttp>().len() > reads;
        let fault = format_args!("a cancelled `provider/chat` gave {}, not the kind \"cancelled\"", describe(&answer));
        require(!was_cancelled || gist(&answer) == Some(ErrorKind::Cancelled), fault)?;
    }
    Ok(())
}

pub fn needs(subject: &Subject<'_>) -> Result<()> {
    let instance = subject.open()?;
    answers(subject, &instance)?;
    instance.refusals().first().map_or(Ok(()), |refusal| Err(Error::invalid(refusal)))
}

/// Each probe, with what it gives when nothing else is going on.
fn answers(subject: &Subject<'_>, instance: &TestInstance) -> Result<Vec<(Probe, Answer)>> {
    subject.probes(instance)?.into_iter().map(|probe| probe.send(instance).map(|answer| (probe, answer))).collect()
}

fn same(probe: &Probe, instance: &TestInstance, before: &Answer, when: &str) -> Result<()> {
    let now = probe.send(instance).context(when)?;
    let fault = format_args!("`{}` gives {}, but {when} {}", probe.method, describe(before), describe(&now));
    require(gist(&now) == gist(before), fault)
}
