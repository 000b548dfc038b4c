// Package mesh is the Go client of sessionmesh.
//
// A [Client] talks to the node of the session that the program runs in: any descendant of an agent,
// or of a command started by mesh run. Elsewhere it is the machine's terminal, known as @machine.
// The node asks the kernel which of these the caller is, so no option chooses an identity.
//
// Nodes start on demand, for which the client needs the mesh binary on PATH, or in [Options].
//
// A target is a session's name, suffixed name, name@machine, id or id prefix, title, or agent
// client's id; or @machine for a machine's terminal. Failures are of type [*Error].
package mesh
