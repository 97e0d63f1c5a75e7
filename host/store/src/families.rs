//! A session and those of its subagents, which go or stay together.

use std::collections::{HashMap, HashSet};

use crate::session::Session;

/// In the order of their roots, which are those whose parent is not among `sessions`. Each starts with its root.
pub fn families(sessions: Vec<Session>) -> Vec<Vec<Session>> {
    let ids: HashSet<_> = sessions.iter().map(|session| session.id.clone()).collect();
    let mut roots = Vec::new();
    let mut children = HashMap::<String, Vec<Session>>::new();
    for session in sessions {
        match session.parent.clone().filter(|parent| ids.contains(parent)) {
            Some(parent) => children.entry(parent).or_default().push(session),
            None => roots.push(session),
        }
    }
    roots.into_iter().map(|root| family(root, &mut children)).collect()
}

fn family(root: Session, children: &mut HashMap<String, Vec<Session>>) -> Vec<Session> {
    let mut family = vec![root];
    let mut next = 0;
    while let Some(session) = family.get(next) {
        let own = children.remove(&session.id).unwrap_or_default();
        family.extend(own);
        next += 1;
    }
    family
}
