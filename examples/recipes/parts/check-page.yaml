title: Check a page
description: Compare one page of the docs with the code

parameters:
  - key: page
    input_type: string
    requirement: required
    description: The page's path
  - key: fix
    input_type: boolean
    requirement: optional
    default: false
    description: Whether to mend what is wrong

prompt: |
  Read {{ page }}. Look up each flag, path and default that it names in the code, and report those that are wrong.
  {% if fix %}Mend them in that page alone.{% else %}Change nothing.{% endif %}
