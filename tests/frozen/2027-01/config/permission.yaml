user:
  never_allow:
  - shell(git push*)
  always_allow:
    - shell(echo *)
