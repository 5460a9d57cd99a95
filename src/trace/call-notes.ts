// A trace says in a note when middleware or a hook replaced the model's tool call. Stored traces have only these words,
// so the words and their reader stay together.

export const ranInsteadNote = (name: string, args: unknown) => `ran ${name} ${JSON.stringify(args)} instead`;
export const changedArgumentsNote = (name: string) => `changed the arguments of ${name}`;

export const isReplacedCallNote = (note: string) => / instead$|changed the arguments of /.test(note);
