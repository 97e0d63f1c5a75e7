//! Indexes that hold too much.

use super::*;
use crate::limits::{limit, stating};
use crate::support::server::{Response, Server};

#[test]
fn a_manifest_and_a_catalogue() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let mut root = vendor.tagged("catalogue");
    vendor.rewrite(&mut root, |manifest| {
        manifest["layers"][0]["size"] = (limit("signed::MAX_DOCUMENT_BYTES") + 1).into()
    });
    vendor.move_tag("catalogue", &root);
    let add = || vendor.add_to(&vendor.home, "acme");
    add().fails(1, &stating("signed::MAX_DOCUMENT_BYTES", "larger than the limit of {MB} MB"));
    root["size"] = (limit("oci::MAX_MANIFEST_BYTES") + 1).into();
    vendor.move_tag("catalogue", &root);
    add().fails(1, &stating("oci::MAX_MANIFEST_BYTES", "larger than the limit of {MB} MB"));
}

#[test]
fn tags_without_end() {
    let page = json!({"tags": vec!["a"; limit("registry::MAX_TAGS") / 10]}).to_string();
    let registry = Server::start(move |request| match request.method.as_str() {
        "GET" if request.path.contains("/tags/list") => {
            Response::new(200, page.clone()).header("link", "</v2/team/tags/list?last=a>; rel=\"next\"")
        }
        "GET" if request.path == "/v2/" => Response::new(200, ""),
        _ => Response::new(404, ""),
    });
    let vendor = Vendor { index: format!("{}/team", registry.url().replace("http", "oci")), ..Vendor::new() };
    vendor.publish(&[&nova("1.0.0")]).fails(1, &stating("registry::MAX_TAGS", "has over {N} tags"));
}

#[test]
fn hits_that_a_client_gets() {
    let (vendor, most) = (Vendor::with(&[&nova("1.0.0")]), limit("indexes::MAX_HITS"));
    vendor.forge_catalogue(|catalogue| {
        let mut releases = vec![catalogue["releases"][0].clone(); most + 1];
        for (number, release) in releases.iter_mut().enumerate() {
            release["name"] = format!("nova{number}").into();
        }
        catalogue["releases"] = releases.into();
    });
    let user = vendor.user();
    let found = user.brant(&["acp"]).peer(json!({})).call("_agent/plugins/search", json!({"words": "nova"}));
    assert_eq!((found["hits"].as_array().unwrap().len(), &found["total"]), (most, &json!(most + 1)));
}
