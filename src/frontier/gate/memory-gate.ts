export class MemoryGate {}
