package gossip

// Duty is the part of a card that is about being spawned and supervised. Gossip may skip a card, so
// what a supervisor must not miss is counted.
type Duty struct {
	// Spawner is the id of the session or terminal that started the session.
	Spawner string `json:"spawner,omitempty"`
	// Log is the file of its terminal's output.
	Log string `json:"log,omitempty"`

	// Turns counts the turns that have ended, and Raises the times that it raised its hand, last at
	// RaisedAt, in Unix milliseconds on its own clock.
	Turns    int   `json:"turns,omitempty"`
	Raises   int   `json:"raises,omitempty"`
	RaisedAt int64 `json:"raised_at,omitempty"`
	// Asked is the question with which its latest turn ended, if that had no answer yet.
	Asked string `json:"asked,omitempty"`
	// Failed says that its latest turn ended in an error of its client.
	Failed bool `json:"failed,omitempty"`

	// Its machine adds the rest when it stops. Ended completes a sentence: "exited with status 3".
	Ended string `json:"ended,omitempty"`
	// Clean says that it exited with status 0, and StoppedBy is the id of whoever ran mesh stop.
	Clean     bool   `json:"clean,omitempty"`
	StoppedBy string `json:"stopped_by,omitempty"`
}
