version: 1.0.0
title: Release notes
description: Draft release notes from the commits since the last tag
prompt: Read the commits since the last tag and draft release notes, with what users must do first.
