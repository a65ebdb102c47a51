#!/bin/bash
# etcd and kube-apiserver, from the PATH. With no kubelet or controller, Pods stay Pending.
# FOLDER/admin is a kubeconfig.
# shellcheck source=tests/services/lib.sh
source "$(dirname "$0")/lib.sh"
if [[ $1 == stop ]]; then
  stop_all
  exit
fi

umask 077
etcd=http://127.0.0.1:16444 peer=http://127.0.0.1:16445 token=$(openssl rand -hex 16)
openssl genrsa -out "$DIR/accounts.key" 2048 2>/dev/null
echo "$token,admin,1,system:masters" >"$DIR/tokens.csv"
spawn etcd etcd --data-dir "$DIR/etcd" --listen-client-urls $etcd --advertise-client-urls $etcd \
  --listen-peer-urls $peer --initial-advertise-peer-urls $peer --initial-cluster default=$peer
await curl -fs -m 2 $etcd/health
spawn apiserver kube-apiserver --etcd-servers $etcd --cert-dir "$DIR/certs" --secure-port 16443 \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
  --service-cluster-ip-range 10.0.0.0/24 --token-auth-file "$DIR/tokens.csv" \
  --authorization-mode RBAC --service-account-issuer https://127.0.0.1 \
  --service-account-key-file "$DIR/accounts.key" \
  --service-account-signing-key-file "$DIR/accounts.key" --disable-admission-plugins ServiceAccount
export KUBECONFIG=$DIR/admin KUBECACHEDIR=$DIR/cache
cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
current-context: test
clusters:
  - name: test
    cluster: {server: "https://127.0.0.1:16443", certificate-authority: "$DIR/certs/apiserver.crt"}
users: [{name: test, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
END
await kubectl --request-timeout 2s get --raw /readyz
await kubectl --request-timeout 2s get namespace default
