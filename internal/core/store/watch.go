package store

import "sync"

// Watch returns a channel that gets a value after a change to one of the topics,
// until stop is called. A topic is Anything, a Transcript, or an id: that covers
// the row, its mailbox and the rows of its children. The value is only a hint to look,
// for any write by another process wakes every watcher.
func (db *DB) Watch(topics ...string) (changed <-chan struct{}, stop func()) {
	w := &db.watchers
	signal := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.byTopic) == 0 {
		w.byTopic, w.idle = map[string]map[chan struct{}]bool{}, make(chan struct{})
		go db.poll(w.idle)
	}
	topics = append([]string{elsewhere}, topics...)
	for _, topic := range topics {
		if w.byTopic[topic] == nil {
			w.byTopic[topic] = map[chan struct{}]bool{}
		}
		w.byTopic[topic][signal] = true
	}
	return signal, func() { w.remove(signal, topics) }
}

// WakeAll has every watcher look.
func (db *DB) WakeAll() { db.watchers.wake([]string{elsewhere}) }

// Anything is the topic of every change.
const Anything = "?"

// elsewhere is the topic of every write by another process.
const elsewhere = "*"

type watchers struct {
	mu      sync.Mutex
	byTopic map[string]map[chan struct{}]bool
	idle    chan struct{} // closed when the last watcher leaves
}

func (w *watchers) remove(signal chan struct{}, topics []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range topics {
		delete(w.byTopic[topic], signal)
		if len(w.byTopic[topic]) == 0 {
			delete(w.byTopic, topic)
		}
	}
	if len(w.byTopic) == 0 {
		close(w.idle)
	}
}

func (w *watchers) wake(topics []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range topics {
		for signal := range w.byTopic[topic] {
			select {
			case signal <- struct{}{}:
			default:
			}
		}
	}
}
