/** The task was deleted. */
export class TaskGone extends Error {}
