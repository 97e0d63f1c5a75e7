user:
  always_allow:
  - shell(echo *)
  - write(src/**)
  ask_before:
  - edit
  never_allow:
  - shell(git push*)
