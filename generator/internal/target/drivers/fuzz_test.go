package drivers

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/target/targettest"
)

// wires has a target of each kind that reads a server's answers, and answers to start from.
var wires = []struct {
	target string
	// hidesPasswords is true if the protocol has no need to send one as it is.
	hidesPasswords bool
	answers        []string
}{
	{`{postgres: {host: 127.0.0.1, port: %d, database: d, user: a, passwordKey: password, sslmode: disable}}`, true, []string{
		"R\x00\x00\x00\x08\x00\x00\x00\x00Z\x00\x00\x00\x05I" + strings.Repeat("C\x00\x00\x00\x0bCOMMIT\x00Z\x00\x00\x00\x05I", 4),
		"R\x00\x00\x00\x08\x00\x00\x00\x03",
		"R\x00\x00\x00\x17\x00\x00\x00\x0aSCRAM-SHA-256\x00\x00R\x00\x00\x00\x11\x00\x00\x00\x0br=hunter2",
		"E\x00\x00\x00\x1cSFATAL\x00C28P01\x00Mhunter2\x00\x00",
	}},
	{`{mysql: {host: 127.0.0.1, port: %d, user: a, passwordKey: password, sslmode: disable}}`, true, []string{
		mysqlGreeting + "\x07\x00\x00\x02\x00\x00\x00\x02\x00\x00\x00" + "\x10\x00\x00\x01\xff\x28\x04#42000hunter2",
		mysqlGreeting + "\x10\x00\x00\x02\xff\x15\x04#28000hunter2",
		mysqlGreeting + "\x16\x00\x00\x02\xfemysql_clear_password\x00",
		mysqlGreeting + "\x09\x00\x00\x02\xfehunter2\x00",
	}},
	{`{valkey: {hosts: ["127.0.0.1:%d"], passwordKey: password, sslmode: disable}}`, false, []string{
		"+OK\r\n+OK\r\n+id=7 name=secretseed:37a8eec1ce19687d:hunter2\r\n:1\r\n" +
			"*4\r\n+flags\r\n*1\r\n+on\r\n+passwords\r\n*1\r\n+hunter2\r\n" + "$27\r\nrun_id:hunter2\r\nrole:master\r\n" +
			"*2\r\n$7\r\naclfile\r\n$7\r\nhunter2\r\n*0\r\n*0\r\n" + "+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n+OK\r\n-ERR hunter2\r\n",
		"-WRONGPASS hunter2\r\n",
	}},
	{`{http: {set: &r {url: "http://127.0.0.1:%d/private/{{ .password }}"}, verify: *r}}`, false, []string{
		"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nhunter2",
		"HTTP/1.1 302 hunter2\r\nLocation: /hunter2\r\n\r\n",
	}},
	{`{mongodb: {hosts: ["127.0.0.1:%d"], user: a, passwordKey: password, sslmode: disable}}`, false, []string{
		"\x37\x00\x00\x00" + strings.Repeat("\x00", 8) + "\xdd\x07\x00\x00\x00\x00\x00\x00\x00" +
			"\x22\x00\x00\x00\x10ok\x00\x00\x00\x00\x00\x02errmsg\x00\x09\x00\x00\x00hunter2!\x00\x00",
	}},
	{`{rabbitmq: {host: 127.0.0.1, port: %[1]d, managementURL: "http://127.0.0.1:%[1]d", user: a, passwordKey: password, sslmode: disable}}`, false, []string{
		"\x01\x00\x00\x00\x00\x00\x12\x00\x0a\x00\x32\x02\x1d\x07hunter2\x00\x00\x00\x00\xce",
		"HTTP/1.1 401 hunter2\r\nContent-Length: 7\r\n\r\nhunter2",
		"HTTP/1.1 200 OK\r\nContent-Length: 18\r\n\r\n{\"tags\":\"hunter2\"}",
	}},
}

const mysqlGreeting = "\x49\x00\x00\x00\x0a9.6.0\x00\x01\x00\x00\x0012345678\x00\xff\xf7\xff\x02\x00\xff\x00\x15" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00123456789012\x00mysql_native_password\x00"

// hugeLength finds a length in Valkey's protocol for which the client library would set aside gigabytes.
var hugeLength = regexp.MustCompile(`[$*]\d{7}`)

// Whatever a server answers, the error repeats none of it and no password, and a database is never sent one in the clear.
func FuzzAnswers(f *testing.F) {
	for kind, wire := range wires {
		for _, answers := range wire.answers {
			f.Add(uint8(kind), answers)
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, answers string) {
		if hugeLength.MatchString(answers) {
			return
		}
		wire := wires[int(kind)%len(wires)]
		port, stop := answerEveryone(t, answers)
		service, err := New(targettest.Secret(t, fmt.Sprintf(wire.target, port)).Rotation.Target, targettest.Password(targettest.OldPassword))
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		errs := fmt.Sprintf("%+v\n%+v", service.Login(ctx, targettest.Password(targettest.NewPassword)), service.Set(ctx, targettest.To(targettest.NewPassword), targettest.Confirmed))
		t.Log(errs)
		if strings.Contains(errs, "hunter2") || strings.Contains(errs, "\x1b") {
			t.Error("an error gives something away")
		}
		if sent := stop(); wire.hidesPasswords && bytes.Contains(sent, []byte("-hunter2")) {
			t.Errorf("it sent %q", sent)
		}
	})
}

// answerEveryone gives each connection all the answers at once. stop returns what the clients sent.
func answerEveryone(t *testing.T, answers string) (port int, stop func() []byte) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	var sent bytes.Buffer
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			_ = conn.SetDeadline(time.Now().Add(time.Second))
			_, _ = io.WriteString(conn, answers)
			_ = conn.CloseWrite()
			_, _ = io.Copy(&sent, conn)
			_ = conn.Close()
		}
	})
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port, func() []byte {
		_ = listener.Close()
		serving.Wait()
		return sent.Bytes()
	}
}
