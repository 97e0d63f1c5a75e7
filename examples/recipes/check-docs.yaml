title: Check the docs
description: Compare each page of the docs with the code, several pages at once

parameters:
  - key: folder
    input_type: string
    requirement: optional
    default: docs
    description: Where the pages are
  - key: fix
    input_type: boolean
    requirement: optional
    default: false
    description: Whether to mend what is wrong

extensions:
  - type: builtin
    name: developer

sub_recipes:
  - name: check_page
    path: parts/check-page.yaml
    values:
      fix: {{ fix }}

prompt: |
  List the Markdown files in {{ folder }}. Delegate each to check_page, all in one reply.
  Then sum up the reports, with the most misleading page first.
