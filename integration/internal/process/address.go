package process

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// claims keeps the garbage collector from closing the sockets of claim.
var claims sync.Map

// FreeAddress returns an address on loopback for a program to listen on, however late and however often it starts.
// The port lies below the range that the kernel hands out, and no other caller gets it while this process lives.
func FreeAddress() (address string, err error) {
	const lowest, span, tries = 10000, 20000, 20
	for range tries {
		address = fmt.Sprintf("127.0.0.1:%d", lowest+rand.IntN(span))
		if err = claim(address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("finding a free port: %w", err)
}

// claim takes the UDP port of the same number as a lock. It holds across processes and leaves the TCP port free.
func claim(address string) error {
	var config net.ListenConfig
	lock, err := config.ListenPacket(context.Background(), "udp", address)
	if err != nil {
		return err
	}
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	claims.Store(address, lock)
	return listener.Close()
}
