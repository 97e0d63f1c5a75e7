// Shapes that the methods of several areas share.
export type Values = Record<string, string>;
export type InSession = { sessionId: string };
export type InFolder = { cwd: string };
export type Nothing = Record<string, never>;
