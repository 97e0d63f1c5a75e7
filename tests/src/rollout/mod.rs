//! Single sign-on, live policy and a brand's own files.
