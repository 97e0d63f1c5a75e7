// A user who agrees to every sign-in: the suite's authorization servers redirect at once.
await fetch(process.argv[2]);
