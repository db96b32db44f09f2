//go:build faults && linux

package faults

import (
	"os"
	"regexp"
	"testing"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

func TestTheKubernetesExampleRefusesTheIssuersOtherCertificates(t *testing.T) {
	example, err := os.ReadFile("../deploy/kubernetes.yml")
	must(t, err)
	cluster, clients := servertest.NewCertificates(t), servertest.NewCertificates(t)
	mounted := map[string]string{
		"/tls/tls.crt": cluster.ServerCert, "/tls/tls.key": cluster.ServerKey, "/tls/ca.crt": cluster.CA, "/clients/ca.crt": clients.CA,
	}
	var flags []string
	for _, flag := range regexp.MustCompile(`(--[a-z-]+)=(/[a-z/.]+)`).FindAllSubmatch(example, -1) {
		flags = append(flags, string(flag[1]), mounted[string(flag[2])])
	}
	p := serve(t, binary, newStore(t), flags...)
	list := func(caller servertest.Certificates) error {
		config, err := client.LoadTLS(cluster.CA, caller.ClientCert, caller.ClientKey)
		must(t, err)
		c, err := client.Dial(p.address, client.Config{TLS: config})
		must(t, err)
		defer c.Close()
		_, err = pb.NewRegressionServiceClient(c.Conn()).ListModels(t.Context(), &pb.ListModelsRequest{})
		return err
	}
	must(t, list(clients))
	if list(cluster) == nil {
		t.Error("another workload of the cluster got in")
	}
}
